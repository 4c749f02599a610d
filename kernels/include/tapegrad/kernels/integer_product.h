#pragma once

#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels {

/// How a product rounds its factors. Each row of the left one and each column of the right gets a
/// scale of its own in every block of up to 1,024 along the inner axis. Sums are exact, so a format
/// gives the same bits on every instruction set. docs/precision.md has the formulas.
enum class IntegerFormat {
  kInt16,
  kInt8,
  /// After a Hadamard transform of each 64 values, which spreads outliers and leaves the product
  /// as it is. Both factors must be contiguous along the inner axis.
  kRotatedInt8,
};

/// Backend::matmul for float32 tensors on the CPU, in integer arithmetic. A row or column that
/// holds a NaN or an infinity gives NaN.
void integer_matmul(const Tensor& a, const Tensor& b, IntegerFormat format, Lifetime lifetime,
                    const Epilogue& epilogue, const Tensor& out);

}  // namespace tapegrad::kernels
