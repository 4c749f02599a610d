#include "tapegrad/nn/layer_norm.h"

#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/layer_norm.h"

namespace tapegrad::nn {

LayerNorm::LayerNorm(int64_t width, const LayerNormOptions& options)
    : weight_(Variable::parameter(ones({width}))), options_(options) {
  register_parameter("weight", weight_);
  if (!options.bias) return;
  bias_ = Variable::parameter(zeros({width}));
  register_parameter("bias", bias_);
}

Variable LayerNorm::operator()(Variable x, const Variable& residual) const {
  const Call call(*this);
  return layer_norm(std::move(x), weight_, bias_,
                    {.epsilon = options_.epsilon,
                     .dropout = training() ? options_.dropout : 0,
                     .residual = residual});
}

}  // namespace tapegrad::nn
