#pragma once

// Element-wise ops on two operands, which are broadcast and promoted.

#include <optional>

#include "tapegrad/ops/operand.h"

namespace tapegrad {

Variable add(const Operand& a, const Operand& b);
Variable sub(const Operand& a, const Operand& b);
Variable mul(const Operand& a, const Operand& b);
/// True division: integers give float32, here and in pow.
Variable div(const Operand& a, const Operand& b);
Variable pow(const Operand& base, const Operand& exponent);
Variable neg(const Variable& x);

/// Equal operands share the gradient.
Variable maximum(const Operand& a, const Operand& b);
Variable minimum(const Operand& a, const Operand& b);

/// The gradient passes where `min` <= x <= `max`.
Variable clamp(const Variable& x, const std::optional<Operand>& min,
               const std::optional<Operand>& max = {});

/// `a` where the bool `condition` holds, and `b` elsewhere.
Variable where(const Variable& condition, const Operand& a, const Operand& b);

inline Variable operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Variable operator-(const Operand& a, const Operand& b) { return sub(a, b); }
inline Variable operator*(const Operand& a, const Operand& b) { return mul(a, b); }
inline Variable operator/(const Operand& a, const Operand& b) { return div(a, b); }
inline Variable operator-(const Variable& x) { return neg(x); }

}  // namespace tapegrad
