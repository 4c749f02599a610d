#include "tapegrad/nn/linear.h"

#include <cmath>

#include "tapegrad/kernels/creation.h"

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
  return linear(x, weight_, bias_, activation_);
}

}  // namespace tapegrad::nn
