#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// A contiguous copy, with a storage of its own.
Variable clone(const Variable& x);
/// The same with its axes in the order that they have in memory, which is faster for a transposed
/// `x`. It is PyTorch's clone.
Variable clone_layout(const Variable& x);

/// Converts the elements, or returns `x` if they are of `dtype` already. The gradient passes
/// between floating-point types.
Variable cast(Variable x, DType dtype);

/// `x` itself if it is on `device`, or else a copy there. Its gradient travels back.
Variable to(const Variable& x, Device device);

}  // namespace tapegrad
