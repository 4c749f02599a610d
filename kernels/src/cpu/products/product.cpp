// The float32 micro-kernel.

#define HWY_TARGET_INCLUDE "cpu/products/product.cpp"
#include <hwy/foreach_target.h>

#include "cpu/products/format-inl.h"
#include "cpu/products/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace {

struct FloatArithmetic {
  static constexpr int64_t kHeader = 0;

  static HWY_INLINE Floats start(const float* /*header*/) { return splat(0); }
  static HWY_INLINE Floats add(Floats sums, Floats left, Floats right) {
    return hn::MulAdd(left, right, sums);
  }
  static HWY_INLINE Floats finish(Floats sums, const float* /*left*/, const float* /*right*/) {
    return sums;
  }
};

class FloatFormat final : public Format {
 public:
  int64_t block_length(int64_t inner) const override { return even_block_length(inner, 384, 4); }
  int64_t words(int64_t length) const override { return length; }
  int64_t scratch_size(int64_t /*length*/) const override { return 0; }

  Tiles pack_left(const Matrix& block, float* out, float* /*scratch*/) const override {
    return pack_tiles(block, out);
  }
  Strips pack_right(const Matrix& block, float* out, float* /*scratch*/) const override {
    return pack_strips(block, out);
  }
  void multiply(const Tiles& a, const Strips& b, const Destination& out,
                Lookahead& lookahead) const override {
    multiply_packed<FloatArithmetic>(a, b, out, lookahead);
  }
};

}  // namespace

const Format& float32_format() {
  static const FloatFormat format;
  return format;
}

void multiply(const Matrix& a, const Strips& b, int64_t columns, const Destination& out) {
  // A few rows of `a` stay in the first-level cache while `b` streams past from the second.
  for (int64_t i = 0; i < a.rows; i += kTileRows) {
    const Matrix rows = a.some_rows(i, kTileRows);
    for (int64_t j = 0; j < columns; j += kTileColumns) {
      multiply_any_tile<FloatArithmetic>(rows, b.at(j), std::min(kTileColumns, columns - j),
                                         out.from(i, j));
    }
  }
}

void multiply(const Tiles& a, const Strips& b, const Destination& out) {
  Lookahead nothing;
  multiply_packed<FloatArithmetic>(a, b, out, nothing);
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
