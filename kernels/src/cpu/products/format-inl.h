// What a large product needs to know of an arithmetic: how to pack factors, and how to multiply
// them.

#if defined(TAPEGRAD_CPU_FORMAT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_FORMAT_INL_H
#undef TAPEGRAD_CPU_FORMAT_INL_H
#else
#define TAPEGRAD_CPU_FORMAT_INL_H
#endif

#include "cpu/products/product-inl.h"
#include "tapegrad/kernels/integer_product.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// The most rows or columns that are packed in one call.
constexpr int64_t kMaxLinesPacked = 64;

/// Factors are packed as 32-bit words, a block of the inner axis at a time. Only a format looks
/// inside a word, so floats stand for words of any kind.
class Format {
 public:
  virtual ~Format() = default;

  /// How the inner axis is cut: into blocks of this length, and a shorter last one.
  virtual int64_t block_length(int64_t inner) const = 0;
  /// The words that a row or column of a block takes.
  virtual int64_t words(int64_t length) const = 0;
  /// The floats of scratch memory that packing such a block needs.
  virtual int64_t scratch_size(int64_t length) const = 0;

  virtual Tiles pack_left(const Matrix& block, float* out, float* scratch) const = 0;
  virtual Strips pack_right(const Matrix& block, float* out, float* scratch) const = 0;
  /// Each tile of results takes a step of `lookahead`.
  virtual void multiply(const Tiles& a, const Strips& b, const Destination& out,
                        Lookahead& lookahead) const = 0;
};

/// The length of even blocks that are at most `longest`, and a multiple of `unit`.
HWY_INLINE int64_t even_block_length(int64_t inner, int64_t longest, int64_t unit) {
  const int64_t blocks = std::max<int64_t>(divide_up(inner, longest), 1);
  return std::max(round_up(divide_up(inner, blocks), unit), unit);
}

const Format& float32_format();
const Format& integer_format(IntegerFormat format);

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
