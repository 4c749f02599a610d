#pragma once

#include <functional>
#include <vector>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

struct GradcheckOptions {
  double eps = 1e-6;
  double atol = 1e-5;
  double rtol = 1e-3;
};

/// Compares the Jacobian that backward gives with central differences, entry by entry, for each of
/// `inputs` that requires a gradient. Throws an Error that names the first entry to disagree.
///
/// The inputs are float64 leaves. Each call of `function` starts from the same random state, so
/// dropout can stay on. Values and gradients are left as they were.
void gradcheck(const std::function<Variable(const std::vector<Variable>&)>& function,
               const std::vector<Variable>& inputs, const GradcheckOptions& options = {});

}  // namespace tapegrad
