#include <algorithm>
#include <numeric>
#include <set>

#include "tapegrad/core/require.h"
#include "tapegrad/train/data_parallel.h"

namespace tapegrad::train {

std::vector<std::vector<int64_t>> balanced_shares(std::span<const int64_t> costs, int ranks,
                                                  int64_t max_items) {
  require(ranks > 0 && max_items >= (std::ssize(costs) + ranks - 1) / ranks,
          "{} ranks cannot take {} items, with at most {} each", ranks, costs.size(), max_items);
  std::vector<int64_t> largest_first(costs.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater(), [&](int64_t i) { return costs[i]; });

  // Each goes to the rank that has the least so far, of those that have room.
  std::vector<std::vector<int64_t>> shares(ranks);
  std::set<std::tuple<int64_t, size_t, int>> open;
  for (int rank = 0; rank < ranks; ++rank) open.emplace(0, 0, rank);
  for (const int64_t item : largest_first) {
    const auto [load, count, rank] = open.extract(open.begin()).value();
    shares[rank].push_back(item);
    if (std::ssize(shares[rank]) < max_items) open.emplace(load + costs[item], count + 1, rank);
  }
  for (std::vector<int64_t>& share : shares) std::ranges::sort(share);
  return shares;
}

}  // namespace tapegrad::train
