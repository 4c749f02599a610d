#pragma once

// Element-wise functions. Integers are computed as float32, except by the first five. If the input
// is a temporary that backward does not need, the op runs in place.

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

Variable abs(Variable x);
Variable relu(Variable x);
/// The gradient of these three is zero. A half is rounded to the even number.
Variable floor(Variable x);
Variable round(Variable x);
Variable sign(Variable x);

Variable sin(Variable x);
Variable cos(Variable x);
Variable erf(Variable x);
Variable exp(Variable x);
Variable log(Variable x);
/// log(1 + x), which keeps the digits of a small x.
Variable log1p(Variable x);
Variable square(Variable x);
Variable cube(Variable x);
Variable sqrt(Variable x);
Variable rsqrt(Variable x);
Variable tanh(Variable x);
Variable sigmoid(Variable x);
/// log(1 + exp(x)), without overflow.
Variable softplus(Variable x);
Variable logsigmoid(Variable x);
/// x * sigmoid(x)
Variable silu(Variable x);
/// The exact form, with erf: Transformers' "gelu".
Variable gelu(Variable x);
/// The approximation with tanh: Transformers' "gelu_new".
Variable gelu_tanh(Variable x);

enum class Activation { kNone, kRelu, kGelu, kGeluTanh, kTanh };

/// `activation(first half) * second half` of the last axis, in one pass. With GELU, that is GeGLU.
Variable gated(const Variable& x, Activation activation);

}  // namespace tapegrad
