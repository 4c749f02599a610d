#include "tapegrad/nn/linear.h"

#include <cmath>

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::nn {

Linear::Linear(int64_t inputs, int64_t outputs, const LinearOptions& options)
    : activation_(options.activation) {
  const double bound = inputs > 0 ? 1 / std::sqrt(inputs) : 0;
  const auto parameter = [&](const char* name, const Shape& shape) {
    Variable result = Variable::parameter(
        options.init == Init::kRandom ? uniform(shape, -bound, bound) : Tensor::empty(shape));
    register_parameter(name, result);
    return result;
  };
  weight_ = parameter("weight", {outputs, inputs});
  if (options.bias) bias_ = parameter("bias", {outputs});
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
