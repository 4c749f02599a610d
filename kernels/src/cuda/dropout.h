#pragma once

#include <curand_philox4x32_x.h>

#include "cuda/threads.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels::cuda {

/// A DropoutMask in a kernel, from cuRAND's Philox. It remembers the last block that it drew.
/// The seed is in the GPU's memory, so that a replayed launch could be given another.
class Dropout {
 public:
  Dropout(Call& call, const DropoutMask& mask)
      : threshold_(mask.threshold()),
        scale_(static_cast<float>(mask.scale())),
        stream_(mask.active() ? call.upload(mask.stream) : nullptr) {}

  /// Zero or the mask's scale, and 1 when the mask is not active.
  __device__ float factor(uint64_t element) {
    if (stream_ == nullptr) return 1;
    if (block_ != element / 4) {
      block_ = element / 4;
      const auto [seed, subsequence] = *stream_;
      words_ =
          curand_Philox4x32_10({low(block_), high(block_), low(subsequence), high(subsequence)},
                               {low(seed), high(seed)});
    }
    const uint32_t even = element % 4 == 0 ? words_.x : words_.z;
    const uint32_t odd = element % 4 == 1 ? words_.y : words_.w;
    return (element % 2 == 0 ? even : odd) < threshold_ ? 0 : scale_;
  }

  /// To the elements from `first` on.
  __device__ Four apply(Four x, uint64_t first) {
    for (int i = 0; i < 4; ++i) x[i] *= factor(first + i);
    return x;
  }

 private:
  __device__ static uint32_t low(uint64_t x) { return static_cast<uint32_t>(x); }
  __device__ static uint32_t high(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

  uint32_t threshold_;
  float scale_;
  const Philox* stream_;
  uint64_t block_ = UINT64_MAX;
  uint4 words_{};
};

}  // namespace tapegrad::kernels::cuda
