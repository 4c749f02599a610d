#pragma once

#include <array>
#include <cstdint>

namespace tapegrad {

/// A stream of 2^64 random words from Philox4x32-10, laid out as cuRAND does it: word `i` is the
/// first output after `curand_init(seed, subsequence, i)`. Words can be read in any order.
struct Philox {
  static constexpr int kRounds = 10;
  static constexpr uint32_t kMultiplier0 = 0xD2511F53;
  static constexpr uint32_t kMultiplier1 = 0xCD9E8D57;
  static constexpr uint32_t kKeyStep0 = 0x9E3779B9;
  static constexpr uint32_t kKeyStep1 = 0xBB67AE85;

  uint64_t seed = 0;
  uint64_t subsequence = 0;

  /// Words `4 * index` to `4 * index + 3`.
  constexpr std::array<uint32_t, 4> block(uint64_t index) const {
    std::array counter{low(index), high(index), low(subsequence), high(subsequence)};
    uint32_t key0 = low(seed);
    uint32_t key1 = high(seed);
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
    for (int round = 0; round < kRounds; ++round) {
      const uint64_t p = uint64_t{kMultiplier0} * counter[0];
      const uint64_t q = uint64_t{kMultiplier1} * counter[2];
      counter = {high(q) ^ counter[1] ^ key0, low(q), high(p) ^ counter[3] ^ key1, low(p)};
      key0 += kKeyStep0;
      key1 += kKeyStep1;
    }
    return counter;
  }

  constexpr uint32_t word(uint64_t index) const { return block(index / 4)[index % 4]; }

 private:
  static constexpr uint32_t low(uint64_t x) { return static_cast<uint32_t>(x); }
  static constexpr uint32_t high(uint64_t x) { return static_cast<uint32_t>(x >> 32); }
};

}  // namespace tapegrad
