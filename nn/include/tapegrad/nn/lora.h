#pragma once

#include "tapegrad/nn/module.h"

namespace tapegrad::nn {

struct LoraOptions {
  int64_t rank = 8;
  /// The correction is scaled by `alpha / rank`.
  double alpha = 16;
};

/// A low-rank correction `B A` to a weight that stays frozen (Hu et al., 2021). It starts at zero.
class LoraAdapter : public Module {
 public:
  LoraAdapter(const Variable& weight, const LoraOptions& options);

  /// What the correction adds to `x * weight^T`, computed as `(x A^T) B^T`.
  Variable operator()(const Variable& x) const;
  /// What it adds to the weight.
  Variable correction() const;

 private:
  Variable down_;
  Variable up_;
  double scale_;
};

/// A module's state with each adapter added into its weight: the state that the module would have
/// without adapters.
NamedTensors merged_state_dict(const Module& module);

}  // namespace tapegrad::nn
