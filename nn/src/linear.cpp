#include "tapegrad/nn/linear.h"

#include "tapegrad/core/require.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::nn {

Linear::Linear(int64_t inputs, int64_t outputs, const LinearOptions& options)
    : weight_(uniform_parameter({outputs, inputs}, inputs, options.init)),
      activation_(options.activation) {
  register_parameter("weight", weight_);
  if (!options.bias) return;
  bias_ = uniform_parameter({outputs}, inputs, options.init);
  register_parameter("bias", bias_);
}

Variable Linear::operator()(const Variable& x) const {
  const Call call(*this);
  return adapted(x, linear(x, weight_, bias_, activation_));
}

void Linear::add_lora(const LoraOptions& options) {
  require(!lora_ && activation_ == Activation::kNone,
          "a linear layer takes one LoRA adapter, and only if it has no activation");
  register_module("lora", lora_.emplace(weight_, options));
}

Variable Linear::adapted(const Variable& x, Variable product) const {
  if (!lora_) return product;
  return (*lora_)(x) + std::move(product);
}

}  // namespace tapegrad::nn
