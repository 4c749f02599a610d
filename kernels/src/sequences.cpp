#include "tapegrad/kernels/sequences.h"

#include "tapegrad/core/require.h"

namespace tapegrad {

Sequences::Sequences(std::span<const int64_t> lengths) {
  std::vector<int64_t> offsets{0};
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= INT32_MAX, "a sequence cannot have length {}", length);
    offsets.push_back(offsets.back() + length);
    longest_ = std::max(longest_, length);
  }
  offsets_ = Tensor::from(offsets);
  starts_ = {offsets_.data<int64_t>(), offsets.size()};
}

Sequences Sequences::uniform(int64_t count, int64_t length) {
  require(count >= 0, "there cannot be {} sequences", count);
  return Sequences(std::vector<int64_t>(count, length));
}

}  // namespace tapegrad
