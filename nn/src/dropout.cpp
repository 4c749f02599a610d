#include "tapegrad/nn/dropout.h"

#include "tapegrad/ops/dropout.h"

namespace tapegrad::nn {

Variable Dropout::operator()(const Variable& x) const {
  return training() ? dropout(x, probability_) : x;
}

}  // namespace tapegrad::nn
