#pragma once

#include "cpu/tiling.h"

namespace tapegrad::kernels {

/// Copies a tile of elements that have `size` bytes.
void copy_tile(int64_t size, const void* from, Steps from_steps, void* to, Steps to_steps,
               int64_t rows, int64_t columns);

/// Converts an array.
void convert(const void* from, DType from_dtype, void* to, DType to_dtype, int64_t length);

}  // namespace tapegrad::kernels
