#pragma once

#include "tapegrad/optim/optimizer.h"

namespace tapegrad::optim {

struct AdamWOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
  /// Weight decay shrinks the weights directly. Otherwise it joins the gradient, which is Adam.
  bool decoupled = true;
};

class AdamW final : public Optimizer {
 public:
  explicit AdamW(std::vector<ParameterGroup> groups, const AdamWOptions& options = {});
  explicit AdamW(std::vector<Variable> parameters, const AdamWOptions& options = {})
      : AdamW(std::vector{ParameterGroup{.parameters = std::move(parameters)}}, options) {}

 private:
  void apply(const kernels::Backend& backend,
             std::span<const kernels::Update> updates) const override;

  AdamWOptions options_;
};

}  // namespace tapegrad::optim
