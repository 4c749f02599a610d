#include "tapegrad/nn/dropout.h"

#include "tapegrad/ops/dropout.h"

namespace tapegrad::nn {

Variable Dropout::operator()(Variable x) const {
  const Call call(*this);
  return dropout(std::move(x), training() ? probability_ : 0);
}

}  // namespace tapegrad::nn
