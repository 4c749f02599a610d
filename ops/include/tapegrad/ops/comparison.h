#pragma once

// Element-wise comparisons. The results are bool, and so have no gradient.

#include "tapegrad/ops/operand.h"

namespace tapegrad {

Variable eq(const Operand& a, const Operand& b);
Variable ne(const Operand& a, const Operand& b);
Variable lt(const Operand& a, const Operand& b);
Variable le(const Operand& a, const Operand& b);
Variable gt(const Operand& a, const Operand& b);
Variable ge(const Operand& a, const Operand& b);

}  // namespace tapegrad
