#include "tapegrad/data/batching.h"

#include <gtest/gtest.h>

namespace tapegrad::testing {
namespace {

TEST(Batches, AreFilledByTokensAndCappedByRows) {
  std::vector<io::Encoding> texts;
  for (const int length : {4, 6, 1, 30, 2, 2, 2}) texts.emplace_back().ids.resize(length);
  const auto sizes = [&](std::optional<int64_t> max_rows) {
    std::vector<size_t> result;
    for (const auto batch : data::batches_by_tokens(texts, max_rows, 10))
      result.push_back(batch.size());
    return result;
  };
  EXPECT_EQ(sizes({}), (std::vector<size_t>{2, 1, 1, 3}));
  EXPECT_EQ(sizes(2), (std::vector<size_t>{2, 1, 1, 2, 1}));
}

TEST(Parts, FollowEachOtherAndHaveAboutEquallyManyTokens) {
  std::vector<io::Encoding> texts;
  for (const int length : {10, 2, 3, 5, 4, 6}) texts.emplace_back().ids.resize(length);
  const auto sizes = [&](int parts) {
    std::vector<size_t> found(parts);
    for (int i = 0; i < parts; ++i) found[i] = data::part_by_tokens(texts, i, parts).size();
    return found;
  };
  EXPECT_EQ(sizes(3), (std::vector<size_t>{1, 3, 2}));
  texts.resize(1);
  EXPECT_EQ(sizes(3), (std::vector<size_t>{1, 0, 0}));
}

}  // namespace
}  // namespace tapegrad::testing
