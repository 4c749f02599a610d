#pragma once

// Checks of arguments that several ops share. Each error begins with `op`.

#include <optional>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad {

/// The defined ones among `inputs` have one floating-point dtype.
void require_same_floats(const char* op, std::initializer_list<Variable> inputs);

/// `ids` as contiguous int64, each of them below `count` or equal to `ignored`.
Tensor checked_ids(const char* op, const Tensor& ids, int64_t count,
                   std::optional<int64_t> ignored = {});

/// A mask on the next site of the random state, or an inactive one for a probability of zero.
kernels::DropoutMask checked_dropout(const char* op, double probability);

}  // namespace tapegrad
