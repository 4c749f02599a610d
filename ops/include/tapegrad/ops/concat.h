#pragma once

// Ops that assemble a tensor from parts.

#include <vector>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

Variable concat(const std::vector<Variable>& parts, int axis = 0);
/// Concatenates along a new axis.
Variable stack(const std::vector<Variable>& parts, int axis = 0);

/// concat along axis 0, but a view if the parts already lie back to back in one storage. It lets
/// separate parameters act as one matrix at no cost.
Variable adjoin(const std::vector<Variable>& parts);
bool lie_back_to_back(const std::vector<Variable>& parts);

/// `widths` is {before, after} for the last axis, then for the one before it, as in PyTorch.
Variable pad(const Variable& x, const std::vector<int64_t>& widths, double value = 0);

}  // namespace tapegrad
