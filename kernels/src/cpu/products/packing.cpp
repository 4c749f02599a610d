// Copies the operands of a product into the order in which its kernel reads them.

#include <cstring>

#define HWY_TARGET_INCLUDE "cpu/products/packing.cpp"
#include <hwy/foreach_target.h>

#include "cpu/products/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace {

/// Writes a column-major matrix of up to `Width` columns by rows of that width.
template <int64_t Width>
void pack_column_major(const Matrix source, float* out) {
  const int64_t rows = source.columns >= 4 ? source.rows / 4 * 4 : 0;
  for (int64_t next = 0; rows > 0 && next < source.columns; next += 4) {
    const int64_t j = std::min(next, source.columns - 4);  // The last block may overlap.
    for (int64_t i = 0; i < rows; i += 4) {
      prefetch(source.at(i, next + 4 + i / 4 % 4));
      transpose_block(source.at(i, j), source.column_stride, out + i * Width + j, Width);
    }
  }
  for (int64_t i = rows; i < source.rows; ++i) {
    for (int64_t j = 0; j < source.columns; ++j) out[i * Width + j] = *source.at(i, j);
  }
}

/// Cuts a matrix into groups of `Width` columns, and writes one after the other, each row-major.
template <int64_t Width>
void pack(const Matrix source, float* out) {
  if (source.column_stride != 1) {
    for (int64_t j = 0; j < source.columns; j += Width) {
      pack_column_major<Width>(source.some_columns(j, Width), out + j * source.rows);
    }
    return;
  }
  const int64_t whole = source.columns / Width * Width;
  for (int64_t i = 0; i < source.rows; ++i, out += Width) {
    for (int64_t j = 0; j < source.columns; j += kCacheLine) prefetch(source.at(i + 8, j));
    for (int64_t j = 0; j < whole; j += Width) {
      std::memcpy(out + j * source.rows, source.at(i, j), Width * sizeof(float));
    }
    // Not std::copy, whose call would take longer.
#pragma GCC unroll 4
    for (int64_t j = whole; j < source.columns; ++j)
      out[whole * source.rows + j - whole] = *source.at(i, j);
  }
}

}  // namespace

Strips pack_strips(const Matrix& source, float* out) {
  const int64_t whole = source.columns / kTileColumns * kTileColumns;
  std::fill(out + whole * source.rows, out + Strips::size(source.rows, source.columns), 0.0F);
  pack<kTileColumns>(source, out);
  return {out, source.rows, source.columns};
}

Tiles pack_tiles(const Matrix& source, float* out) {
  pack<kTileRows>(source.transposed(), out);
  return {out, source.rows, source.columns};
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
