#include "tapegrad/nn/convolution.h"

namespace tapegrad::nn {

Conv1d::Conv1d(int64_t channels, int64_t outputs, int64_t width, const Conv1dOptions& options,
               Init init)
    : weight_(uniform_parameter({outputs, channels, width}, channels * width, init)),
      bias_(uniform_parameter({outputs}, channels * width, init)),
      options_(options) {
  register_parameter("weight", weight_);
  register_parameter("bias", bias_);
}

Variable Conv1d::operator()(const Variable& x) const {
  const Call call(*this);
  return conv1d(x, weight_, bias_, options_);
}

}  // namespace tapegrad::nn
