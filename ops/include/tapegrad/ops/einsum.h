#pragma once

#include <string_view>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Einstein summation of two operands, such as "bqd,bkd->bqk", as one batched matrix product,
/// or an element-wise one if they share no axis that is summed.
/// As in NumPy, "..." stands for further axes, a letter repeated in an operand takes the diagonal,
/// and without "->" the result has the letters that appear once, in alphabetical order.
Variable einsum(std::string_view equation, const Variable& a, const Variable& b);

}  // namespace tapegrad
