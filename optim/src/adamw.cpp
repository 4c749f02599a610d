#include "tapegrad/optim/adamw.h"

#include "tapegrad/core/require.h"

namespace tapegrad::optim {

AdamW::AdamW(std::vector<ParameterGroup> groups, const AdamWOptions& options)
    : Optimizer(std::move(groups), options.lr, options.weight_decay, {"exp_avg", "exp_avg_sq"}),
      options_(options) {
  for (const double beta : {options.beta1, options.beta2}) {
    require(beta >= 0 && beta < 1, "AdamW: a beta must be at least 0 and below 1, got {}", beta);
  }
  require(options.eps > 0, "AdamW: eps must be positive, got {}", options.eps);
}

void AdamW::apply(const kernels::Backend& backend, std::span<const kernels::Update> updates) const {
  backend.adamw({.beta1 = options_.beta1,
                 .beta2 = options_.beta2,
                 .epsilon = options_.eps,
                 .decoupled = options_.decoupled},
                updates);
}

}  // namespace tapegrad::optim
