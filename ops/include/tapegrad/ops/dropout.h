#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Zeroes each element with the given probability, and scales the others to keep the mean.
/// Unless the probability is zero, it draws one stream from the random state.
Variable dropout(Variable x, double probability);

}  // namespace tapegrad
