#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Zeroes each element with the given probability, and scales the others to keep the mean.
/// Unless the probability is zero, it takes one site of the random state.
Variable dropout(Variable x, double probability);

}  // namespace tapegrad
