#pragma once

#include <vector>

#include "tapegrad/autograd/variable.h"

namespace tapegrad::optim {

/// Scales the gradients so that their joint L2 norm is at most `max_norm`, and returns the norm
/// they had, as a float64 scalar on their device, without waiting for a GPU. The gradients are only
/// read: the factor is applied by whatever reads them next, usually the optimizer's own pass.
Tensor clip_grad_norm_(const std::vector<Variable>& parameters, double max_norm);

}  // namespace tapegrad::optim
