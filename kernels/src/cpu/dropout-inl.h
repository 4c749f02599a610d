// Dropout masks from Philox, many counters at a time.

#if defined(TAPEGRAD_CPU_DROPOUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_DROPOUT_INL_H
#undef TAPEGRAD_CPU_DROPOUT_INL_H
#else
#define TAPEGRAD_CPU_DROPOUT_INL_H
#endif

#include "cpu/vectors-inl.h"
#include "tapegrad/kernels/arguments.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// The first two words and the last two of kLanes / 2 blocks.
struct WordPairs {
  hn::Vec<hn::ScalableTag<uint64_t>> first;
  hn::Vec<hn::ScalableTag<uint64_t>> last;
};

/// The blocks from `first_block` on, as Philox::block would give them.
HWY_INLINE WordPairs philox_blocks(const Philox& stream, uint64_t first_block) {
  // Each 32-bit word sits in the low half of a 64-bit lane, where the widening multiply reads it.
  // The high halves hold junk that nothing looks at.
  constexpr hn::ScalableTag<uint64_t> kWide;
  constexpr hn::ScalableTag<uint32_t> kNarrow;
  auto c0 = hn::Set(kWide, first_block) + hn::Iota(kWide, 0);
  auto c1 = hn::ShiftRight<32>(c0);
  auto c2 = hn::Set(kWide, stream.subsequence);
  auto c3 = hn::ShiftRight<32>(c2);
  auto key0 = hn::Set(kWide, stream.seed);
  auto key1 = hn::ShiftRight<32>(key0);
#pragma GCC unroll 10
  for (int round = 0; round < Philox::kRounds; ++round) {
    const auto p = hn::MulEven(hn::BitCast(kNarrow, c0), hn::Set(kNarrow, Philox::kMultiplier0));
    const auto q = hn::MulEven(hn::BitCast(kNarrow, c2), hn::Set(kNarrow, Philox::kMultiplier1));
    c0 = hn::ShiftRight<32>(q) ^ c1 ^ key0;
    c1 = q;
    c2 = hn::ShiftRight<32>(p) ^ c3 ^ key1;
    c3 = p;
    key0 = key0 + hn::Set(kWide, Philox::kKeyStep0);
    key1 = key1 + hn::Set(kWide, Philox::kKeyStep1);
  }
  const auto low = hn::Set(kWide, UINT32_MAX);
  return {(c0 & low) | hn::ShiftLeft<32>(c1), (c2 & low) | hn::ShiftLeft<32>(c3)};
}

/// Calls `body(Lanes, factors)` over an array whose first element is `first` in the mask. A factor
/// is zero or the mask's scale, and 1 when the mask is not active.
template <class Body>
HWY_INLINE void for_each_dropout_vector(const DropoutMask& mask, uint64_t first, int64_t length,
                                        const Body& body) {
  if (!mask.active()) {
    return for_each_vector(length, [&](Lanes at) HWY_ATTR { body(at, splat(1)); });
  }
  constexpr hn::ScalableTag<uint32_t> kWords;
  constexpr int64_t kChunk = 256;
  const auto threshold = hn::Set(kWords, mask.threshold());
  const Floats scale = splat(static_cast<float>(mask.scale()));
  const auto skipped = static_cast<int64_t>(first % 4);

  std::array<uint64_t, kChunk / 2 + 2 * kLanes> pairs;
  for (int64_t start = 0; start < length; start += kChunk) {
    const int64_t count = std::min(kChunk, length - start);
    for (int64_t word = 0; word < skipped + count; word += 2 * kLanes) {
      const WordPairs blocks = philox_blocks(mask.stream, (first + start + word) / 4);
      hn::StoreInterleaved2(blocks.first, blocks.last, hn::ScalableTag<uint64_t>(),
                            pairs.data() + word / 2);
    }
    const uint32_t* words = reinterpret_cast<const uint32_t*>(pairs.data()) + skipped;
    for_each_vector(count, [&](Lanes at) HWY_ATTR {
      const auto dropped = hn::RebindMask(kTag, hn::LoadU(kWords, words + at.index) < threshold);
      body(Lanes{start + at.index, at.count}, hn::IfThenZeroElse(dropped, scale));
    });
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
