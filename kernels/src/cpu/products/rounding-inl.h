// Rounds the factors of integer products.

#if defined(TAPEGRAD_CPU_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_ROUNDING_INL_H
#undef TAPEGRAD_CPU_ROUNDING_INL_H
#else
#define TAPEGRAD_CPU_ROUNDING_INL_H
#endif

#include "cpu/products/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

constexpr hn::RebindToSigned<decltype(kTag)> kInts;
using Ints = hn::Vec<decltype(kInts)>;

HWY_INLINE Ints bits_of(Floats words) { return hn::BitCast(kInts, words); }

/// The bounds on int32 sums hold up to this length.
constexpr int64_t kLongestRounded = 1024;
constexpr int64_t kRotationLength = 64;

/// A rounded line begins with two words: the float that its integers are multiples of, and the
/// int32 from which its sums start.
constexpr int64_t kRoundedHeader = 2;

struct Rounding {
  /// To 16 bits, or else to 8.
  bool is_int16;
  bool rotates;
  /// Four numbers to a word, or else two. VNNI takes the left operand's bytes as unsigned, so those
  /// are 128 too large, and the right operand's sums start low enough to make up for that.
  bool packs_bytes;

  int64_t per_word() const { return packs_bytes ? 4 : 2; }
  /// With n words after the header, word i holds the numbers i, i + n and so on. So neither layout
  /// of the source needs a shuffle.
  int64_t words(int64_t length) const {
    return kRoundedHeader +
           divide_up(rotates ? round_up(length, kRotationLength) : length, per_word());
  }
};

int64_t rounding_scratch_size(const Rounding& rounding, int64_t length);

/// As pack_tiles and pack_strips, for a block of up to kMaxLinesPacked rows and columns
/// respectively.
Tiles round_to_tiles(const Matrix& block, const Rounding& rounding, float* out, float* scratch);
Strips round_to_strips(const Matrix& block, const Rounding& rounding, float* out, float* scratch);

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
