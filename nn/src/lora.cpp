#include "tapegrad/nn/lora.h"

#include <cmath>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/matmul.h"

namespace tapegrad::nn {

LoraAdapter::LoraAdapter(const Variable& weight, const LoraOptions& options)
    : scale_(options.alpha / static_cast<double>(options.rank)) {
  require(options.rank > 0 && options.rank <= std::min(weight.size(0), weight.size(1)),
          "a LoRA rank of {} does not fit a weight of {}", options.rank, weight.shape());
  require(std::isfinite(options.alpha) && options.alpha > 0, "LoRA's alpha cannot be {}",
          options.alpha);
  const double bound = 1 / std::sqrt(weight.size(1));
  down_ =
      Variable::parameter(uniform({options.rank, weight.size(1)}, -bound, bound, weight.options()));
  up_ = Variable::parameter(zeros({weight.size(0), options.rank}, weight.options()));
  register_parameter("A", down_);
  register_parameter("B", up_);
}

Variable LoraAdapter::operator()(const Variable& x) const {
  const Call call(*this);
  return linear(linear(x, down_) * scale_, up_);
}

Variable LoraAdapter::correction() const { return matmul(up_, down_ * scale_); }

NamedTensors merged_state_dict(const Module& module) {
  const Recording paused(nullptr);
  NamedTensors state = module.state_dict();
  module.for_each_module([&](const std::string& path, const Module& part) {
    const auto* adapter = dynamic_cast<const LoraAdapter*>(&part);
    if (adapter == nullptr) return;
    Tensor& weight = state.at(path.substr(0, path.rfind('.') + 1) + "weight");
    weight = (adapter->correction() + weight).value();
    const std::string prefix = path + '.';
    for (const auto& [name, tensor] : adapter->state_dict()) state.erase(prefix + name);
  });
  return state;
}

}  // namespace tapegrad::nn
