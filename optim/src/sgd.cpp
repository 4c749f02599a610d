#include "tapegrad/optim/sgd.h"

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/backend.h"

namespace tapegrad::optim {

SGD::SGD(std::vector<ParameterGroup> groups, const SgdOptions& options)
    : Optimizer(std::move(groups), options.lr, options.weight_decay,
                std::vector<std::string>(options.momentum > 0 ? 1 : 0, "momentum_buffer")),
      options_(options) {
  require(options.momentum >= 0, "SGD: momentum must not be negative, got {}", options.momentum);
  require(!options.nesterov || options.momentum > 0, "SGD: Nesterov's form needs momentum");
}

void SGD::apply(const Step& step, const kernels::Update& update) const {
  const kernels::SgdStep sgd{.learning_rate = step.lr,
                             .momentum = options_.momentum,
                             .weight_decay = step.weight_decay,
                             .nesterov = options_.nesterov,
                             .velocity = step.moments.empty() ? Tensor() : step.moments[0]};
  kernels::backend_of(update.value).sgd(sgd, update);
}

}  // namespace tapegrad::optim
