#include "tapegrad/optim/sgd.h"

#include "tapegrad/core/require.h"

namespace tapegrad::optim {

SGD::SGD(std::vector<ParameterGroup> groups, const SgdOptions& options)
    : Optimizer(std::move(groups), options.lr, options.weight_decay,
                std::vector<std::string>(options.momentum > 0 ? 1 : 0, "momentum_buffer")),
      options_(options) {
  require(options.momentum >= 0, "SGD: momentum must not be negative, got {}", options.momentum);
  require(!options.nesterov || options.momentum > 0, "SGD: Nesterov's form needs momentum");
}

void SGD::apply(const kernels::Backend& backend, std::span<const kernels::Update> updates) const {
  backend.sgd({.momentum = options_.momentum, .nesterov = options_.nesterov}, updates);
}

}  // namespace tapegrad::optim
