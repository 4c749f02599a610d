#pragma once

#include <functional>
#include <vector>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Gradient checkpointing: returns `function()`, but the tape keeps nothing of what its ops saved.
/// Backward calls it again, with the same random numbers, so the gradients have the same bits.
///
/// `function` must own what it uses. Backward throws if any of that has changed, or if its results
/// differ; on a GPU, only their shapes are compared.
Variable recompute(std::function<Variable()> function);
std::vector<Variable> recompute(std::function<std::vector<Variable>()> function);

}  // namespace tapegrad
