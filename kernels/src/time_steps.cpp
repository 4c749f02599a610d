#include "tapegrad/kernels/time_steps.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "tapegrad/core/require.h"

namespace tapegrad {

TimeSteps::TimeSteps(std::span<const int64_t> lengths) : order_(lengths.size()), offsets_{0} {
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= INT32_MAX, "a sequence cannot have length {}", length);
  }
  const auto length_of = [&](int64_t sequence) { return lengths[sequence]; };
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, std::greater(), length_of);
  for (int64_t running = batch(); running > 0; --running) {
    while (count() < length_of(order_[running - 1])) offsets_.push_back(tokens() + running);
  }
}

}  // namespace tapegrad
