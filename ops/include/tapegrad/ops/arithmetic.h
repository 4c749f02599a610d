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
Variable neg(Variable x);

/// Equal operands share the gradient.
Variable maximum(const Operand& a, const Operand& b);
Variable minimum(const Operand& a, const Operand& b);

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
