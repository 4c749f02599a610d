#pragma once

#include "tapegrad/nn/module.h"

namespace tapegrad::nn {

struct LayerNormOptions {
  double epsilon = 1e-5;
  /// In training, on the input before the residual is added.
  double dropout = 0;
  bool bias = true;
};

class LayerNorm : public Module {
 public:
  explicit LayerNorm(int64_t width, const LayerNormOptions& options = {});

  /// Normalises `dropout(x) + residual`, in one pass.
  Variable operator()(Variable x, const Variable& residual = {}) const;

  const Variable& weight() const { return weight_; }
  const Variable& bias() const { return bias_; }

 private:
  Variable weight_;
  Variable bias_;
  LayerNormOptions options_;
};

}  // namespace tapegrad::nn
