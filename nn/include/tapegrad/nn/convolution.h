#pragma once

#include "tapegrad/nn/module.h"
#include "tapegrad/ops/convolution.h"

namespace tapegrad::nn {

class Conv1d : public Module {
 public:
  /// kRandom is uniform within 1 / sqrt(channels * width), as in PyTorch.
  Conv1d(int64_t channels, int64_t outputs, int64_t width, const Conv1dOptions& options = {},
         Init init = Init::kRandom);

  /// From [batch, channels, length] to [batch, outputs, windows].
  Variable operator()(const Variable& x) const;

 private:
  Variable weight_;
  Variable bias_;
  Conv1dOptions options_;
};

}  // namespace tapegrad::nn
