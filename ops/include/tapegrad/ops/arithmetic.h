#pragma once

// Element-wise ops on two operands, which are broadcast and promoted. Those that take them by
// value write their result over a temporary that backward does not need.

#include <optional>

#include "tapegrad/ops/operand.h"

namespace tapegrad {

Variable add(Operand a, Operand b);
Variable sub(Operand a, Operand b);
Variable mul(Operand a, Operand b);
/// True division: integers give float32, here and in pow.
Variable div(Operand a, Operand b);
Variable pow(const Operand& base, const Operand& exponent);
/// Python's `%`, whose result has the sign of `b`, and `//`. Integers cannot be divided by zero.
Variable remainder(Operand a, Operand b);
Variable floor_divide(Operand a, Operand b);
Variable neg(Variable x);
/// `x` where that is positive, and `slope * x` elsewhere.
Variable leaky_relu(Variable x, double slope = 0.01);

/// Equal operands share the gradient.
Variable maximum(Operand a, Operand b);
Variable minimum(Operand a, Operand b);

/// The gradient passes where `min` <= x <= `max`.
Variable clamp(const Variable& x, const std::optional<Operand>& min,
               const std::optional<Operand>& max = {});

/// `a` where the bool `condition` holds, and `b` elsewhere.
Variable where(const Variable& condition, const Operand& a, const Operand& b);

inline Variable operator+(Operand a, Operand b) { return add(std::move(a), std::move(b)); }
inline Variable operator-(Operand a, Operand b) { return sub(std::move(a), std::move(b)); }
inline Variable operator*(Operand a, Operand b) { return mul(std::move(a), std::move(b)); }
inline Variable operator/(Operand a, Operand b) { return div(std::move(a), std::move(b)); }
inline Variable operator-(Variable x) { return neg(std::move(x)); }

}  // namespace tapegrad
