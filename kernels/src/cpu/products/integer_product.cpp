// The integer micro-kernels. Highway 1.0 lacks VNNI, so its two instructions are written out.

#include "tapegrad/kernels/instruction_set.h"

#define HWY_TARGET_INCLUDE "cpu/products/integer_product.cpp"
#include <hwy/foreach_target.h>

#include "cpu/products/format-inl.h"
#include "cpu/products/rounding-inl.h"
#include "cpu/products/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace {

/// Each of these adds to every lane the dot product of the numbers in that lane's two words.
struct Pairs {
  static HWY_INLINE Ints add(Ints sums, Floats left, Floats right) {
    constexpr hn::Repartition<int16_t, decltype(kTag)> kShorts;
    Ints upper = hn::Zero(kInts);
    const Ints lower = hn::ReorderWidenMulAccumulate(
        kInts, hn::BitCast(kShorts, left), hn::BitCast(kShorts, right), hn::Zero(kInts), upper);
    Ints result = sums + hn::RearrangeToOddPlusEven(lower, upper);
#if HWY_ARCH_X86
    asm("" : "+v"(result.raw));  // Or GCC regroups the unrolled sums, and runs out of registers.
#endif
    return result;
  }

#if HWY_TARGET == HWY_AVX2
  /// A full tile takes all 16 registers, and GCC spills some. Zen 3 is also 6% faster in this
  /// order.
  static HWY_INLINE void add_row(Ints* sums, Floats left, Floats first, Floats second) {
    Ints products;
    asm("vpmaddwd %4, %2, %3; vpmaddwd %5, %2, %2; vpaddd %3, %0, %0; vpaddd %2, %1, %1"
        : "+x"(sums[0].raw), "+x"(sums[1].raw), "+x"(left.raw), "=&x"(products.raw)
        : "x"(first.raw), "x"(second.raw));
  }
#endif
};

/// What VnniBytes does, for testing its packing on a CPU without it.
struct EmulatedBytes {
  static HWY_INLINE Ints add(Ints sums, Floats left, Floats right) {
    constexpr hn::Repartition<uint16_t, decltype(kTag)> kUnsigned;
    constexpr hn::Repartition<int16_t, decltype(kTag)> kSigned;
    const auto a = hn::BitCast(kUnsigned, left);
    const auto b = hn::BitCast(kSigned, right);
    const auto upper = [](auto x) HWY_ATTR { return hn::BitCast(kTag, hn::ShiftRight<8>(x)); };
    sums = Pairs::add(sums, upper(a), upper(b));
    return Pairs::add(sums, upper(hn::ShiftLeft<8>(a)), upper(hn::ShiftLeft<8>(b)));
  }
};

#undef TAPEGRAD_VNNI
#if HWY_TARGET == HWY_AVX3
#define TAPEGRAD_VNNI(name) asm(name " %2, %1, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw))
#elif HWY_TARGET == HWY_AVX2
#define TAPEGRAD_VNNI(name) \
  asm("%{vex%} " name " %2, %1, %0" : "+x"(sums.raw) : "x"(left.raw), "x"(right.raw))
#endif

#ifdef TAPEGRAD_VNNI
struct VnniPairs {
  static HWY_INLINE Ints add(Ints sums, Floats left, Floats right) {
    TAPEGRAD_VNNI("vpdpwssd");
    return sums;
  }
};

struct VnniBytes {
  static HWY_INLINE Ints add(Ints sums, Floats left, Floats right) {
    TAPEGRAD_VNNI("vpdpbusd");
    return sums;
  }
};
#endif

template <class DotProduct>
struct IntegerArithmetic : DotProduct {
  static constexpr int64_t kHeader = kRoundedHeader;

  static HWY_INLINE Ints start(const float* header) {
    return bits_of(hn::LoadU(kTag, header + kTileColumns));
  }
  /// One unit after the other, since their product may underflow where the result does not.
  static HWY_INLINE Floats finish(Ints sums, const float* left, const float* right) {
    return hn::ConvertTo(kTag, sums) * hn::LoadU(kTag, right) * splat(*left);
  }
};

using Kernel = void (*)(const Tiles&, const Strips&, const Destination&, Lookahead&);

Kernel kernel_for(const Rounding& rounding) {
#ifdef TAPEGRAD_VNNI
  if (vnni() == Vnni::kNative) {
    return rounding.packs_bytes ? multiply_packed<IntegerArithmetic<VnniBytes>>
                                : multiply_packed<IntegerArithmetic<VnniPairs>>;
  }
#endif
  return rounding.packs_bytes ? multiply_packed<IntegerArithmetic<EmulatedBytes>>
                              : multiply_packed<IntegerArithmetic<Pairs>>;
}

class RoundedFormat final : public Format {
 public:
  /// Without VNNI, bytes multiply no faster than pairs, so 8-bit numbers are packed as those.
  explicit RoundedFormat(IntegerFormat format)
      : rounding_{.is_int16 = format == IntegerFormat::kInt16,
                  .rotates = format == IntegerFormat::kRotatedInt8,
                  .packs_bytes = format != IntegerFormat::kInt16 && vnni() != Vnni::kNone},
        kernel_(kernel_for(rounding_)) {}

  int64_t block_length(int64_t inner) const override {
    return even_block_length(inner, kLongestRounded, kRotationLength);
  }
  int64_t words(int64_t length) const override { return rounding_.words(length); }
  int64_t scratch_size(int64_t length) const override {
    return rounding_scratch_size(rounding_, length);
  }

  Tiles pack_left(const Matrix& block, float* out, float* scratch) const override {
    return round_to_tiles(block, rounding_, out, scratch);
  }
  Strips pack_right(const Matrix& block, float* out, float* scratch) const override {
    return round_to_strips(block, rounding_, out, scratch);
  }
  void multiply(const Tiles& a, const Strips& b, const Destination& out,
                Lookahead& lookahead) const override {
    kernel_(a, b, out, lookahead);
  }

 private:
  Rounding rounding_;
  Kernel kernel_;
};

}  // namespace

const Format& integer_format(IntegerFormat format) {
  static const std::array formats{RoundedFormat(IntegerFormat::kInt16),
                                  RoundedFormat(IntegerFormat::kInt8),
                                  RoundedFormat(IntegerFormat::kRotatedInt8)};
  return formats.at(static_cast<size_t>(format));
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
