#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Draws `count` positions from each row of `weights`, a vector or a matrix, with probabilities in
/// proportion to them. It takes one stream from the random state, and computes on the CPU, so every
/// device draws the same.
Variable multinomial(const Variable& weights, int64_t count, bool replacement = false);

}  // namespace tapegrad
