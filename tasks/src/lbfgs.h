#pragma once

#include <functional>

#include "tapegrad/autograd/variable.h"

namespace tapegrad::tasks {

/// The minimum of a smooth, convex `objective`, by L-BFGS from `start`.
Tensor minimize(const Tensor& start, const std::function<Variable(const Variable&)>& objective);

}  // namespace tapegrad::tasks
