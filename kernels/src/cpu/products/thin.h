#pragma once

#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels {

/// Whether packing would cost more than the product itself: for one column of results, for a short
/// inner axis beside few rows or columns, and for a long one beside few results.
bool is_thin(const Tensor& a, const Tensor& out);

/// Such a product, straight from its operands. With a short inner axis, it has the bits of the
/// packed product.
void multiply_thin(const Tensor& a, const Tensor& b, Write write, const Tensor& out);

}  // namespace tapegrad::kernels
