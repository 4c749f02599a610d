#include "cpu/random.h"

#include "cpu/tasks.h"
#include "tapegrad/kernels/instruction_set.h"

#define HWY_TARGET_INCLUDE "cpu/random.cpp"
#include <hwy/foreach_target.h>

#include "cpu/dropout-inl.h"
#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// (word + 0.5) / 2^32 for the elements from `first` on, but never rounded up to 1.
HWY_INLINE Floats uniform_numbers(const Philox& stream, int64_t first) {
  constexpr hn::ScalableTag<uint32_t> kWords;
  const auto words = hn::BitCast(kWords, philox_blocks(stream, first / 2).first);
  const auto as_floats = [](auto halves) HWY_ATTR {
    return hn::ConvertTo(kTag, hn::BitCast(hn::ScalableTag<int32_t>(), halves));
  };
  const Floats low = (as_floats(words & hn::Set(kWords, 0xFFFF)) + splat(0.5F)) * splat(0x1p-32F);
  return hn::Min(as_floats(hn::ShiftRight<16>(words)) * splat(0x1p-16F) + low, splat(1 - 0x1p-24F));
}

void draw_range(Distribution distribution, const Philox& stream, float shift, float scale,
                int64_t begin, int64_t end, float* out) {
  for (int64_t first = begin; first < end; first += 2 * kLanes) {
    Floats a = uniform_numbers(stream, first);
    Floats b = uniform_numbers(stream, first + kLanes);
    std::array<float, 2 * kLanes> last;
    float* const room = first + 2 * kLanes <= end ? out + first : last.data();
    if (distribution == Distribution::kNormal) {  // Box and Muller's transform of each pair.
      const Floats radius = hn::Sqrt(hn::Log(kTag, hn::ConcatEven(kTag, b, a)) * splat(-2));
      const Floats angle = hn::ConcatOdd(kTag, b, a) * splat(2 * std::numbers::pi_v<float>);
      hn::StoreInterleaved2(radius * hn::Cos(kTag, angle), radius * hn::Sin(kTag, angle), kTag,
                            room);
      a = hn::LoadU(kTag, room);
      b = hn::LoadU(kTag, room + kLanes);
    }
    hn::StoreU(a * splat(scale) + splat(shift), kTag, room);
    hn::StoreU(b * splat(scale) + splat(shift), kTag, room + kLanes);
    if (room == last.data()) std::copy_n(room, end - first, out + first);
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(draw_range);

void draw(Distribution distribution, const Philox& stream, float shift, float scale,
          const Tensor& out) {
  instruction_set();
  auto* values = out.mutable_data<float>();
  parallel_for(out.numel(), kGrain / 4, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(draw_range)(distribution, stream, shift, scale, begin, end, values);
  });
}

}  // namespace tapegrad::kernels
#endif
