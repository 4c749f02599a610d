#include "tapegrad/kernels/sequences.h"

#include "tapegrad/core/require.h"

namespace tapegrad {

Sequences::Sequences(std::span<const int64_t> lengths) {
  std::vector<int64_t> offsets{0};
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= INT32_MAX, "a sequence cannot have length {}", length);
    offsets.push_back(offsets.back() + length);
  }
  offsets_ = Tensor::from(offsets);
}

Sequences Sequences::uniform(int64_t count, int64_t length) {
  require(count >= 0, "there cannot be {} sequences", count);
  return Sequences(std::vector<int64_t>(count, length));
}

int64_t Sequences::longest() const {
  int64_t most = 0;
  for (int64_t i = 0; i < count(); ++i) most = std::max(most, length(i));
  return most;
}

}  // namespace tapegrad
