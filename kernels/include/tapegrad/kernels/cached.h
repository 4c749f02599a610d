#pragma once

// What is computed from a tensor and cached with its storage, until the next write.

#include "tapegrad/core/tensor.h"

namespace tapegrad::kernels {

/// `x` in another dtype. All of its storage is converted, so that its views share one copy.
Tensor cached_conversion(const Tensor& x, DType dtype);
/// The same if it has been made, and otherwise undefined.
Tensor find_cached_conversion(const Tensor& x, DType dtype);
/// For a kernel that has made the same changes to `x` and to a `copy` that was found before.
void keep_cached_conversion(const Tensor& x, const Tensor& copy);

/// For a kernel that wrote a contiguous matrix, and summed its columns on the way.
void keep_column_sums(const Tensor& matrix, const Tensor& sums);
/// Those sums, or an undefined tensor.
Tensor find_column_sums(const Tensor& matrix);

}  // namespace tapegrad::kernels
