#pragma once

#include "tapegrad/ops/unary.h"

namespace tapegrad {

/// NumPy's matmul: leading axes are batches and broadcast, and a vector is a row or a column.
Variable matmul(const Variable& a, const Variable& b);
/// matmul of [batch, m, k] and [batch, k, n], which refuses to broadcast.
Variable bmm(const Variable& a, const Variable& b);
/// The product of each element of one vector with each of another.
Variable outer(const Variable& a, const Variable& b);

/// `activation(x * weight^T + bias)` in one pass, for a `weight` of [outputs, inputs]. On the CPU,
/// this is the op that follows the integer precisions, if both of those sizes are at least 128.
Variable linear(const Variable& x, const Variable& weight, const Variable& bias = {},
                Activation activation = Activation::kNone);

}  // namespace tapegrad
