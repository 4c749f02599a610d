// The one matrix product kernel, for operands that fit in cache. Each result is a single chain of
// multiply-adds along the inner axis, so it does not depend on the rows and columns around it.

#if defined(TAPEGRAD_CPU_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_PRODUCT_INL_H
#undef TAPEGRAD_CPU_PRODUCT_INL_H
#else
#define TAPEGRAD_CPU_PRODUCT_INL_H
#endif

#include "cpu/vectors-inl.h"
#include "tapegrad/core/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// A tile of results, and one row of the right operand, fill the registers.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kTileColumns = kTileVectors * kLanes;

/// In elements.
constexpr int64_t kCacheLine = 16;

/// Packing jumps between pages, where the hardware does not look ahead. `address` need not exist.
HWY_INLINE void prefetch(const float* address) { __builtin_prefetch(address); }

struct Matrix {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride = 1;

  const float* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  /// Up to `count` rows or columns from `first` on.
  Matrix some_rows(int64_t first, int64_t count) const {
    return {at(first, 0), std::min(count, rows - first), columns, row_stride, column_stride};
  }
  Matrix some_columns(int64_t first, int64_t count) const {
    return transposed().some_rows(first, count).transposed();
  }
};

/// A right operand, copied into the order in which the kernel reads it: strips of kTileColumns
/// columns, each row-major, the last padded with zeros.
class PackedMatrix {
 public:
  /// `source` is row-major or column-major.
  explicit PackedMatrix(const Matrix& source);

  int64_t columns() const { return columns_; }
  /// The strip that starts at `column`.
  float* strip(int64_t column) const { return data_ + column * rows_; }

 private:
  int64_t rows_;
  int64_t columns_;
  Tensor buffer_;
  float* data_;
};

/// Where a product goes, row-major, and what is added to it on the way: nothing, a bias whose
/// stride is zero, or the destination itself.
struct Destination {
  float* data;
  int64_t stride;
  const float* addend = nullptr;
  int64_t addend_stride = 0;

  Destination accumulating() const { return {data, stride, data, stride}; }
  Destination from(int64_t row, int64_t column) const {
    return {data + row * stride + column, stride,
            addend != nullptr ? addend + row * addend_stride + column : nullptr, addend_stride};
  }
};

/// Writes `columns` columns of a * b. They may reach into the padding, which is faster than
/// stopping within a vector.
void multiply(const Matrix& a, const PackedMatrix& b, int64_t columns, const Destination& out);

HWY_INLINE void multiply(const Matrix& a, const PackedMatrix& b, const Destination& out) {
  multiply(a, b, b.columns(), out);
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
