#pragma once

#include "tapegrad/optim/optimizer.h"

namespace tapegrad::optim {

struct SgdOptions {
  double lr = 1e-3;
  double momentum = 0;
  /// Added to the gradient, as an L2 penalty.
  double weight_decay = 0;
  bool nesterov = false;
};

class SGD final : public Optimizer {
 public:
  explicit SGD(std::vector<ParameterGroup> groups, const SgdOptions& options = {});
  explicit SGD(std::vector<Variable> parameters, const SgdOptions& options = {})
      : SGD(std::vector{ParameterGroup{.parameters = std::move(parameters)}}, options) {}

 private:
  void apply(const kernels::Backend& backend,
             std::span<const kernels::Update> updates) const override;

  SgdOptions options_;
};

}  // namespace tapegrad::optim
