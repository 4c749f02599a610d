#pragma once

#include <soxr.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tapegrad/core/tensor.h"

namespace tapegrad::io {

/// Collects a signal of unknown length at another rate. How it is cut into blocks does not matter.
class Resampler {
 public:
  Resampler(int64_t from_rate, int64_t to_rate);

  void add(std::span<const float> samples);
  Tensor finish() &&;

 private:
  /// Fills some of the last chunk, and returns whether there was anything to fill it with.
  /// `samples` loses what was used. A null one is the end of the signal.
  bool convert(std::span<const float>& samples);

  /// Null if the rates are equal.
  std::unique_ptr<soxr, decltype(&soxr_delete)> filter_{nullptr, soxr_delete};
  std::vector<std::vector<float>> chunks_;
  int64_t count_ = 0;
};

}  // namespace tapegrad::io
