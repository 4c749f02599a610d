#pragma once

#include <curand_philox4x32_x.h>

#include "cuda/threads.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels::cuda {

/// A DropoutMask in a kernel, from cuRAND's Philox. It remembers the last block that it drew.
class Dropout {
 public:
  explicit Dropout(const DropoutMask& mask)
      : active_(mask.active()),
        threshold_(mask.threshold()),
        scale_(static_cast<float>(mask.scale())),
        stream_(mask.stream) {}

  /// Zero or the mask's scale, and 1 when the mask is not active.
  __device__ float factor(uint64_t element) {
    if (!active_) return 1;
    if (block_ != element / 4) {
      block_ = element / 4;
      words_ = curand_Philox4x32_10(
          {low(block_), high(block_), low(stream_.subsequence), high(stream_.subsequence)},
          {low(stream_.seed), high(stream_.seed)});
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

  bool active_;
  uint32_t threshold_;
  float scale_;
  Philox stream_;
  uint64_t block_ = UINT64_MAX;
  uint4 words_{};
};

}  // namespace tapegrad::kernels::cuda
