#include <gtest/gtest.h>

#include <random>

#include "tapegrad/train/data_parallel.h"

namespace tapegrad::testing {
namespace {

using Shares = std::vector<std::vector<int64_t>>;

TEST(Shares, BalanceCostsAsFarAsTheirRoomAllows) {
  const std::vector<int64_t> costs{1, 9, 2, 3, 4};
  EXPECT_EQ(train::balanced_shares(costs, 2, 5), (Shares{{0, 1}, {2, 3, 4}}));
  EXPECT_EQ(train::balanced_shares(std::vector<int64_t>{9, 1, 1, 1}, 2, 2),
            (Shares{{0, 3}, {1, 2}}));
  EXPECT_EQ(train::balanced_shares(std::vector<int64_t>{5}, 3, 1), (Shares{{0}, {}, {}}));
  EXPECT_EQ(train::balanced_shares(costs, 1, 5), (Shares{{0, 1, 2, 3, 4}}));
}

TEST(Shares, HoldEachItemOnceAndDifferByNoMoreThanTheLargest) {
  std::mt19937 random(0);
  for (int trial = 0; trial < 200; ++trial) {
    const int ranks = 1 + trial % 7;
    std::vector<int64_t> costs(random() % 60);
    for (int64_t& cost : costs) cost = static_cast<int64_t>(random() % 101);
    const int64_t room = (std::ssize(costs) + ranks - 1) / ranks;

    std::vector<int> taken(costs.size());
    std::vector<int64_t> loads;
    for (const std::vector<int64_t>& share : train::balanced_shares(costs, ranks, room)) {
      EXPECT_LE(std::ssize(share), room);
      loads.push_back(0);
      for (const int64_t item : share) {
        ++taken[item];
        loads.back() += costs[item];
      }
    }
    EXPECT_EQ(taken, std::vector(costs.size(), 1));
    EXPECT_LE(std::ranges::max(loads) - std::ranges::min(loads), 100);
  }
}

}  // namespace
}  // namespace tapegrad::testing
