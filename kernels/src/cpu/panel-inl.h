// Products of small matrices that stay in cache. Each result is one chain of multiply-adds in the
// order of the inner index, so it does not depend on the rows and columns around it.

#if defined(TAPEGRAD_CPU_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_PANEL_INL_H
#undef TAPEGRAD_CPU_PANEL_INL_H
#else
#define TAPEGRAD_CPU_PANEL_INL_H
#endif

#include "cpu/vectors-inl.h"
#include "tapegrad/kernels/arguments.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// A matrix with any strides.
struct Matrix {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride = 1;

  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix row_range(int64_t first, int64_t count) const {
    return {data + first * row_stride, count, columns, row_stride, column_stride};
  }
};

/// A row-major scratch matrix whose rows are padded to whole vectors.
class Panel {
 public:
  Panel(int64_t rows, int64_t columns)
      : columns_(columns),
        // An odd number of vectors per row spreads a column over the cache's sets.
        stride_(((columns + kLanes - 1) / kLanes | 1) * kLanes),
        buffer_(Tensor::empty({(rows * stride_) + kLanes})),
        data_(aligned(buffer_.mutable_data<float>())) {}

  /// A copy of `source`, padded with zeros.
  explicit Panel(const Matrix& source) : Panel(source.rows, source.columns) {
    constexpr hn::ScalableTag<int32_t> kIndices;
    for_each_vector(columns_, [&](Lanes at) HWY_ATTR {
      const auto last = hn::Set(kIndices, static_cast<int32_t>(at.count - 1));
      const auto offsets = hn::Min(hn::Iota(kIndices, 0), last) *
                           hn::Set(kIndices, static_cast<int32_t>(source.column_stride));
      for (int64_t i = 0; i < source.rows; ++i) {
        const float* from = source.data + i * source.row_stride;
        const Floats values =
            source.column_stride == 1
                ? at.load(from)
                : at.trim(hn::GatherIndex(kTag, from + at.index * source.column_stride, offsets));
        hn::Store(values, kTag, row(i) + at.index);
      }
    });
  }

  int64_t columns() const { return columns_; }
  int64_t stride() const { return stride_; }
  float* row(int64_t index) const { return data_ + index * stride_; }
  Matrix top(int64_t rows) const { return {data_, rows, columns_, stride_}; }

  void copy_to(float* out, int64_t rows, int64_t row_stride) const {
    for (int64_t i = 0; i < rows; ++i) std::copy_n(row(i), columns_, out + i * row_stride);
  }

 private:
  static float* aligned(float* data) {
    return data + (-reinterpret_cast<uintptr_t>(data) / sizeof(float)) % kLanes;
  }

  int64_t columns_;
  int64_t stride_;
  Tensor buffer_;
  float* data_;
};

/// A tile of 6 rows by this many vectors, and one row of the right operand, fill the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const Matrix& a, const float* b, int64_t b_stride, Write write,
                              float* c, int64_t c_stride) {
  if constexpr (Rows > 1) {
    if (a.rows < Rows) {
      return multiply_tile<Rows - 1, Vectors>(a, b, b_stride, write, c, c_stride);
    }
  }
  Floats sums[Rows][Vectors];
#pragma GCC unroll 24
  for (int n = 0; n < Rows * Vectors; ++n) {
    const float* from = c + n / Vectors * c_stride + n % Vectors * kLanes;
    sums[n / Vectors][n % Vectors] = write == Write::kAccumulate ? hn::Load(kTag, from) : splat(0);
  }
  const float* column = a.data;
  for (int64_t k = 0; k < a.columns; ++k, column += a.column_stride, b += b_stride) {
#pragma GCC unroll 24
    for (int n = 0; n < Rows * Vectors; ++n) {
      Floats& sum = sums[n / Vectors][n % Vectors];
      sum = hn::MulAdd(splat(column[n / Vectors * a.row_stride]),
                       hn::Load(kTag, b + n % Vectors * kLanes), sum);
    }
  }
#pragma GCC unroll 24
  for (int n = 0; n < Rows * Vectors; ++n) {
    hn::Store(sums[n / Vectors][n % Vectors], kTag,
              c + n / Vectors * c_stride + n % Vectors * kLanes);
  }
}

/// c = a * b, or c += a * b, on the first `a.rows` rows of `c`.
template <int Vectors = kTileVectors>
HWY_NOINLINE void multiply(const Matrix& a, const Panel& b, Write write, const Panel& c,
                           int64_t column = 0) {
  for (; column + (Vectors - 1) * kLanes < b.columns(); column += Vectors * kLanes) {
    for (int64_t row = 0; row < a.rows; row += kTileRows) {
      multiply_tile<kTileRows, Vectors>(a.row_range(row, a.rows - row), b.row(0) + column,
                                        b.stride(), write, c.row(row) + column, c.stride());
    }
  }
  if constexpr (Vectors > 1) multiply<Vectors / 2>(a, b, write, c, column);
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
