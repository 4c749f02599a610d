#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

struct Conv1dOptions {
  int64_t stride = 1;
  /// Zeros at each end.
  int64_t padding = 0;
};

/// Slides filters of [outputs, channels, width] along `x`, of [batch, channels, length]. As in
/// PyTorch, they are not flipped. `bias` may be undefined.
Variable conv1d(const Variable& x, const Variable& weight, const Variable& bias = {},
                const Conv1dOptions& options = {});

}  // namespace tapegrad
