#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// A line that is all -inf, such as a fully masked one, has probability zero everywhere, not NaN.
Variable softmax(const Variable& x, int axis = -1);
Variable log_softmax(const Variable& x, int axis = -1);

}  // namespace tapegrad
