#include "tapegrad/core/random.h"

#include <gtest/gtest.h>

#include <map>

namespace tapegrad::testing {
namespace {

using Words = std::array<uint32_t, 4>;

Words four_words(const Philox& stream, uint64_t offset) {
  return {stream.word(offset), stream.word(offset + 1), stream.word(offset + 2),
          stream.word(offset + 3)};
}

// What curand4 returns after curand_init(seed, subsequence, offset).
TEST(Philox, MatchesCurand) {
  EXPECT_EQ(four_words({0, 0}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(four_words({42, 7}, 4), (Words{0xe5dde940, 0x600f6196, 0x8fcdf8f1, 0x2c8ed839}));
  EXPECT_EQ(four_words({0x0123456789abcdef, 0x100000002}, 0x400000006),
            (Words{0x83a36241, 0xb966afca, 0x29517d5a, 0xe396389c}));
}

TEST(RandomState, EachStreamTakesTheNextSiteOfTheStep) {
  set_random_state({.seed = 9, .step = 1, .site = 2});
  const Philox stream = next_random_stream();
  EXPECT_EQ(stream.seed, 9);
  EXPECT_EQ(stream.subsequence, 0x100000002);
  EXPECT_EQ(random_state(), (RandomState{.seed = 9, .step = 1, .site = 3}));
}

TEST(RandomPermutation, AllOrdersAreEquallyLikely) {
  std::map<std::vector<int64_t>, int> counts;
  for (uint64_t i = 0; i < 6000; ++i) ++counts[random_permutation(3, {.subsequence = i})];
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 120);
}

}  // namespace
}  // namespace tapegrad::testing
