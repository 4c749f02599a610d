#pragma once

#include <algorithm>
#include <cstdint>

#include "tapegrad/core/philox.h"

namespace tapegrad::kernels {

/// Element `i` is kept, and multiplied by scale(), if word `i` of the stream reaches threshold().
/// A mask is never stored: backward computes it again.
struct DropoutMask {
  double probability = 0;
  Philox stream;

  bool active() const { return probability > 0; }
  uint32_t threshold() const {
    return static_cast<uint32_t>(std::min<double>(probability * 0x1p32, UINT32_MAX));
  }
  double scale() const { return probability < 1 ? 1 / (1 - probability) : 0; }
};

}  // namespace tapegrad::kernels
