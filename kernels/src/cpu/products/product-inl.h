// The one matrix product kernel, for operands that fit in cache. Each result is a single chain of
// multiply-adds along the inner axis, so it does not depend on the rows and columns around it.

#if defined(TAPEGRAD_CPU_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_PRODUCT_INL_H
#undef TAPEGRAD_CPU_PRODUCT_INL_H
#else
#define TAPEGRAD_CPU_PRODUCT_INL_H
#endif

#include "cpu/tasks.h"
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// A tile of results, and one row of the right operand, fill the registers.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kTileColumns = kTileVectors * kLanes;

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

/// Brings a matrix into the second-level cache a little at a time, while other work goes on.
class Lookahead {
 public:
  Lookahead() = default;
  /// In `steps` calls of step().
  Lookahead(const Matrix& x, int64_t steps)
      : rest_(x.column_stride == 1 ? x : x.transposed()),
        lines_in_step_(divide_up(rest_.rows * divide_up(rest_.columns, kCacheLine), steps)) {}

  HWY_INLINE void step() {
    for (int64_t i = 0; i < lines_in_step_ && rest_.rows > 0; ++i) {
      __builtin_prefetch(rest_.data + column_, /*write=*/0, /*second-level cache*/ 2);
      column_ += kCacheLine;
      if (column_ < rest_.columns) continue;
      column_ = 0;
      rest_ = rest_.some_rows(1, rest_.rows);
    }
  }

 private:
  Matrix rest_{};
  int64_t column_ = 0;
  int64_t lines_in_step_ = 0;
};

/// A right operand in the order in which the kernel reads it: strips of kTileColumns columns, each
/// row-major, the last padded with zeros.
struct Strips {
  const float* data;
  int64_t rows;
  int64_t columns;
  /// What will be read after the last strip, if not the memory that follows.
  const float* following = nullptr;

  static int64_t size(int64_t rows, int64_t columns) {
    return rows * round_up(columns, kTileColumns);
  }
  /// The strip that starts at `column`.
  const float* at(int64_t column) const { return data + column * rows; }
  /// Without the rows and the strips before these. It is for a left operand that is as much
  /// shorter.
  Strips from(int64_t row, int64_t column) const {
    return {at(column) + row * kTileColumns, rows, columns - column};
  }
};

/// A left operand in such an order: tiles of kTileRows rows, each column-major.
struct Tiles {
  const float* data;
  int64_t rows;
  int64_t columns;

  static int64_t size(int64_t rows, int64_t columns) { return round_up(rows, kTileRows) * columns; }
  /// Up to `count` rows from `first` on, which starts a tile.
  Tiles some_rows(int64_t first, int64_t count) const {
    return {data + first * columns, std::min(count, rows - first), columns};
  }
};

/// These copy a row-major or column-major matrix to `out`, which has room for the result's size().
Strips pack_strips(const Matrix& source, float* out);
Tiles pack_tiles(const Matrix& source, float* out);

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

/// For an `a` that is used once, and so is not worth packing. Writes `columns` columns of a * b.
/// They may reach into the padding, which is faster than stopping within a vector.
void multiply(const Matrix& a, const Strips& b, int64_t columns, const Destination& out);

HWY_INLINE void multiply(const Matrix& a, const Strips& b, const Destination& out) {
  multiply(a, b, b.columns, out);
}

/// The same bits, faster. While it works on a strip it fetches the memory that follows, so weights
/// that were packed in the order of their use arrive before they are needed.
void multiply(const Tiles& a, const Strips& b, const Destination& out);

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
