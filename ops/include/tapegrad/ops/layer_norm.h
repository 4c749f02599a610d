#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

struct LayerNormOptions {
  double epsilon = 1e-5;
  /// With these, the input is `dropout(x) + residual`, computed in the same pass.
  double dropout = 0;
  Variable residual;
};

/// Normalises over the last axis. `weight` and `bias` may be undefined.
Variable layer_norm(Variable x, const Variable& weight, const Variable& bias,
                    const LayerNormOptions& options = {});

}  // namespace tapegrad
