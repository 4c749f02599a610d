#pragma once

#include <optional>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Divides by the root mean square of the last axis. `weight` may be undefined. As in PyTorch,
/// `epsilon` defaults to the dtype's.
Variable rms_norm(const Variable& x, const Variable& weight, std::optional<double> epsilon = {});

/// The cosine of the angle between lines of `a` and `b`, which are broadcast. A norm counts as at
/// least `epsilon`.
Variable cosine_similarity(const Variable& a, const Variable& b, int axis = 1,
                           double epsilon = 1e-8);

}  // namespace tapegrad
