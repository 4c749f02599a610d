#pragma once

// Reductions over `axes`, or over all axes if none is given. With `keepdim` they stay, at size 1.

#include <optional>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/sequences.h"

namespace tapegrad {

/// Integers and bools add up as int64.
Variable sum(const Variable& x, const Axes& axes = {}, bool keepdim = false);
Variable mean(const Variable& x, const Axes& axes = {}, bool keepdim = false);
/// Equal maxima share the gradient, as in PyTorch's amax.
Variable max(const Variable& x, const Axes& axes = {}, bool keepdim = false);
Variable min(const Variable& x, const Axes& axes = {}, bool keepdim = false);
/// The position of the first maximum, as int64. Without an axis, in the flattened tensor.
Variable argmax(const Variable& x, std::optional<int> axis = {}, bool keepdim = false);
Variable argmin(const Variable& x, std::optional<int> axis = {}, bool keepdim = false);
/// Whether any element, or each, is not zero.
Variable any(const Variable& x, const Axes& axes = {}, bool keepdim = false);
Variable all(const Variable& x, const Axes& axes = {}, bool keepdim = false);
/// The L2 norm. Where it is zero, so is its gradient.
Variable norm(const Variable& x, const Axes& axes = {}, bool keepdim = false);

/// Each element plus those before it on `axis`. Integers and bools add up as int64.
Variable cumsum(const Variable& x, int axis);

/// The sum of each sequence's rows, in their order: from [tokens, width] to [sequences, width].
Variable sum_sequences(const Variable& x, const Sequences& sequences);

}  // namespace tapegrad
