#include <utility>

#define HWY_TARGET_INCLUDE "cpu/product.cpp"
#include <hwy/foreach_target.h>

#include "cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace {

/// Transposes a 4 x 4 block. Wider shuffles would gain little, as packing waits for memory.
HWY_INLINE void transpose_block(const float* from, int64_t from_stride, float* to) {
  constexpr hn::FixedTag<float, 4> kFour;
  const auto a = hn::LoadU(kFour, from);
  const auto b = hn::LoadU(kFour, from + from_stride);
  const auto c = hn::LoadU(kFour, from + 2 * from_stride);
  const auto d = hn::LoadU(kFour, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveLower(kFour, a, c);
  const auto bd_low = hn::InterleaveLower(kFour, b, d);
  const auto ac_high = hn::InterleaveUpper(kFour, a, c);
  const auto bd_high = hn::InterleaveUpper(kFour, b, d);
  hn::Store(hn::InterleaveLower(kFour, ac_low, bd_low), kFour, to);
  hn::Store(hn::InterleaveUpper(kFour, ac_low, bd_low), kFour, to + kTileColumns);
  hn::Store(hn::InterleaveLower(kFour, ac_high, bd_high), kFour, to + 2 * kTileColumns);
  hn::Store(hn::InterleaveUpper(kFour, ac_high, bd_high), kFour, to + 3 * kTileColumns);
}

void pack_column_major(const Matrix source, float* strip) {
  const int64_t rows = source.rows / 4 * 4;
  const int64_t columns = source.columns / 4 * 4;
  for (int64_t j = 0; j < columns; j += 4) {
    for (int64_t i = 0; i < rows; i += 4) {
      prefetch(source.at(i, j + 4 + i / 4 % 4));
      transpose_block(source.at(i, j), source.column_stride, strip + i * kTileColumns + j);
    }
  }
  for (int64_t i = columns == source.columns ? rows : 0; i < source.rows; ++i) {
    for (int64_t j = i < rows ? columns : 0; j < source.columns; ++j) {
      strip[i * kTileColumns + j] = *source.at(i, j);
    }
  }
}

template <int Rows, int Vectors>
void multiply_tile(const Matrix& a, const float* strip, const Destination& destination) {
  // The loops over the tile are unrolled so that `sums` lives in registers.
  const Destination out = destination;
  std::array<Floats, size_t{Rows} * Vectors> sums;
#pragma GCC unroll 24
  for (int n = 0; n < Rows * Vectors; ++n) {
    sums[n] = splat(0);
    prefetch(out.data + n / Vectors * out.stride + n % Vectors * kLanes);
  }

  const float* column = a.data;
  const float* const end = strip + a.columns * kTileColumns;
#pragma GCC unroll 2
  for (; strip != end; strip += kTileColumns, column += a.column_stride) {
#pragma GCC unroll 24
    for (int n = 0; n < Rows * Vectors; ++n) {
      sums[n] = hn::MulAdd(splat(column[n / Vectors * a.row_stride]),
                           hn::Load(kTag, strip + n % Vectors * kLanes), sums[n]);
    }
  }

#pragma GCC unroll 24
  for (int n = 0; n < Rows * Vectors; ++n) {
    const Destination at = out.from(n / Vectors, n % Vectors * kLanes);
    hn::StoreU(out.addend != nullptr ? sums[n] + hn::LoadU(kTag, at.addend) : sums[n], kTag,
               at.data);
  }
}

template <size_t... Index>
constexpr auto tile_kernels(std::index_sequence<Index...> /*sizes*/) {
  return std::array{multiply_tile<1 + Index / kTileVectors, 1 + Index % kTileVectors>...};
}

/// Any tile up to the full size.
HWY_INLINE void multiply_any_tile(const Matrix& a, const float* strip, int64_t columns,
                                  const Destination& out) {
  static constexpr auto kKernels =
      tile_kernels(std::make_index_sequence<kTileRows * kTileVectors>());
  const auto kernel = kKernels[(a.rows - 1) * kTileVectors + (columns - 1) / kLanes];
  if (columns % kLanes == 0) return kernel(a, strip, out);

  std::array<float, kTileRows * kTileColumns> whole;
  kernel(a, strip, {whole.data(), kTileColumns});
  for (int64_t i = 0; i < a.rows; ++i) {
    const Destination row = out.from(i, 0);
    for_each_vector(columns, [&](Lanes at) HWY_ATTR {
      const Floats sum = hn::LoadU(kTag, whole.data() + i * kTileColumns + at.index);
      at.store(row.addend != nullptr ? sum + at.load(row.addend) : sum, row.data);
    });
  }
}

}  // namespace

PackedMatrix::PackedMatrix(const Matrix& source) : rows_(source.rows), columns_(source.columns) {
  const int64_t whole_columns = columns_ / kTileColumns * kTileColumns;
  const int64_t padded_columns = whole_columns + (whole_columns < columns_ ? kTileColumns : 0);
  buffer_ = Tensor::empty({rows_ * padded_columns + kLanes});
  data_ = buffer_.mutable_data<float>();
  data_ += -reinterpret_cast<uintptr_t>(data_) / sizeof(float) % kLanes;
  std::fill(strip(whole_columns), strip(padded_columns), 0.0F);

  if (source.column_stride != 1) {
    for (int64_t j = 0; j < columns_; j += kTileColumns) {
      pack_column_major(source.some_columns(j, kTileColumns), strip(j));
    }
    return;
  }
  for (int64_t i = 0; i < rows_; ++i) {
    const float* row = source.at(i, 0);
    const float* later_row = source.at(i + 4, 0);
    for_each_vector(columns_,
                    [=, data = data_ + i * kTileColumns, rows = rows_](Lanes at) HWY_ATTR {
                      prefetch(later_row + at.index);
                      const int64_t within = at.index % kTileColumns;
                      hn::Store(at.load(row), kTag, data + (at.index - within) * rows + within);
                    });
  }
}

void multiply(const Matrix& a, const PackedMatrix& b, int64_t columns, const Destination& out) {
  // A few rows of `a` stay in the first-level cache while `b` streams past from the second.
  for (int64_t i = 0; i < a.rows; i += kTileRows) {
    const Matrix rows = a.some_rows(i, kTileRows);
    for (int64_t j = 0; j < columns; j += kTileColumns) {
      multiply_any_tile(rows, b.strip(j), std::min(kTileColumns, columns - j), out.from(i, j));
    }
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
