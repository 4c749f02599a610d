// The vocabulary of the tuned kernels. Like every -inl.h file, this one is compiled once for each
// instruction set, into that set's namespace, which the unusual include guard allows.

#if defined(TAPEGRAD_CPU_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_VECTORS_INL_H
#undef TAPEGRAD_CPU_VECTORS_INL_H
#else
#define TAPEGRAD_CPU_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Floats = hn::Vec<decltype(kTag)>;
constexpr int64_t kLanes = hn::MaxLanes(kTag);

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats splat(float x) { return hn::Set(kTag, x); }
HWY_INLINE float max_of(Floats x) { return hn::GetLane(hn::MaxOfLanes(kTag, x)); }

/// `x`, or `fallback` in the lanes where `x` is a number. Puts back a NaN that `fallback` lost.
HWY_INLINE Floats nan_or(Floats x, Floats fallback) { return hn::IfThenElse(x == x, fallback, x); }

/// For plain loops. These pass on a NaN, and have no branch.
template <class T>
HWY_INLINE T larger(T a, T b) {
  return ((a > b) | (a != a)) ? a : b;  // NOLINT(misc-redundant-expression)
}
template <class T>
HWY_INLINE T smaller(T a, T b) {
  return ((a < b) | (a != a)) ? a : b;  // NOLINT(misc-redundant-expression)
}

/// Integers wrap around, which only unsigned arithmetic may do.
template <class T>
HWY_INLINE auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

/// One vector's worth of positions in an array; fewer at the array's end.
struct Lanes {
  int64_t index;
  int64_t count;

  HWY_INLINE Floats load(const float* array, float padding = 0) const {
    if (count == kLanes) return hn::LoadU(kTag, array + index);
    if constexpr (!HWY_MEM_OPS_MIGHT_FAULT) {
      const auto inside = hn::FirstN(kTag, count);
      return hn::IfThenElse(inside, hn::MaskedLoad(inside, kTag, array + index), splat(padding));
    }
    std::array<float, kLanes> buffer;
    buffer.fill(padding);
    std::copy_n(array + index, count, buffer.data());
    return hn::LoadU(kTag, buffer.data());
  }

  HWY_INLINE void store(Floats x, float* array) const {
    if (count == kLanes) return hn::StoreU(x, kTag, array + index);
    if constexpr (!HWY_MEM_OPS_MIGHT_FAULT)
      return hn::BlendedStore(x, hn::FirstN(kTag, count), kTag, array + index);
    std::array<float, kLanes> buffer;
    hn::StoreU(x, kTag, buffer.data());
    std::copy_n(buffer.data(), count, array + index);
  }

  /// `x` with zeros past the array's end.
  HWY_INLINE Floats trim(Floats x) const {
    return count == kLanes ? x : hn::IfThenElseZero(hn::FirstN(kTag, count), x);
  }
};

/// Calls `body(Lanes)` over an array. The last elements go through the same vector code as the
/// others, so an element's result does not depend on where it lies.
template <class Body>
HWY_FLATTEN inline void for_each_vector(int64_t length, const Body& body) {
  int64_t index = 0;
  for (; index + kLanes <= length; index += kLanes) body(Lanes{index, kLanes});
  if (index < length) body(Lanes{index, (length - index) % kLanes});
}

/// Transposes a 4 x 4 block. Wider shuffles would gain little, as they wait for memory.
HWY_INLINE void transpose_block(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride) {
  constexpr hn::FixedTag<float, 4> kFour;
  const auto a = hn::LoadU(kFour, from);
  const auto b = hn::LoadU(kFour, from + from_stride);
  const auto c = hn::LoadU(kFour, from + 2 * from_stride);
  const auto d = hn::LoadU(kFour, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveLower(kFour, a, c);
  const auto bd_low = hn::InterleaveLower(kFour, b, d);
  const auto ac_high = hn::InterleaveUpper(kFour, a, c);
  const auto bd_high = hn::InterleaveUpper(kFour, b, d);
  hn::StoreU(hn::InterleaveLower(kFour, ac_low, bd_low), kFour, to);
  hn::StoreU(hn::InterleaveUpper(kFour, ac_low, bd_low), kFour, to + to_stride);
  hn::StoreU(hn::InterleaveLower(kFour, ac_high, bd_high), kFour, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(kFour, ac_high, bd_high), kFour, to + 3 * to_stride);
}

/// The sum of a vector's lanes, which adds its halves until four are left.
template <class Tag = decltype(kTag)>
HWY_INLINE float sum_of(hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag()) > 4) {
    using Half = hn::Half<Tag>;
    return sum_of<Half>(hn::LowerHalf(Half(), x) + hn::UpperHalf(Half(), x));
  } else {
    return hn::GetLane(hn::SumOfLanes(Tag(), x));
  }
}

/// With AVX2, sums keep two vectors in place of each of AVX-512's, and so get the same bits.
constexpr int kSumParts = kLanes == 8 ? 2 : 1;

/// A running sum of the successive vectors of an array.
class Total {
 public:
  HWY_INLINE Total() { parts_.fill(splat(0)); }

  HWY_INLINE void add(Floats x) {
    const Floats sum = parts_.front() + x;
    parts_.front() = parts_.back();
    parts_.back() = sum;
  }
  HWY_INLINE float value() const {
    return sum_of(kSumParts == 1 ? parts_.front() : parts_.front() + parts_.back());
  }

 private:
  std::array<Floats, kSumParts> parts_;
};

/// The sum of `term(Lanes)` over an array.
template <class Term>
HWY_INLINE float sum_over(int64_t length, const Term& term) {
  Total total;
  for_each_vector(length, [&](Lanes at) HWY_ATTR { total.add(at.trim(term(at))); });
  return total.value();
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
