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

Variable isnan(const Variable& x);
Variable isfinite(const Variable& x);

struct Tolerance {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

/// Whether |a - b| <= atol + rtol * |b|. An infinity is close to itself alone.
Variable isclose(const Variable& a, const Variable& b, const Tolerance& tolerance = {});

}  // namespace tapegrad
