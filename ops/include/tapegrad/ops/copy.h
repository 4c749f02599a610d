#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// A contiguous copy, with a storage of its own.
Variable clone(const Variable& x);

/// Converts the elements, or returns `x` if they are of `dtype` already. The gradient passes
/// between floating-point types.
Variable cast(Variable x, DType dtype);

}  // namespace tapegrad
