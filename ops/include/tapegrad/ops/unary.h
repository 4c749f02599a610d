#pragma once

// Element-wise functions. Integers are computed as float32, except by abs and relu. If the input is
// a temporary that backward does not need, the op runs in place.

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

Variable abs(Variable x);
Variable exp(Variable x);
Variable log(Variable x);
Variable sqrt(Variable x);
Variable rsqrt(Variable x);
Variable tanh(Variable x);
Variable sigmoid(Variable x);
/// log(1 + exp(x)), without overflow.
Variable softplus(Variable x);
Variable relu(Variable x);
/// The exact form, with erf: Transformers' "gelu".
Variable gelu(Variable x);
/// The approximation with tanh: Transformers' "gelu_new".
Variable gelu_tanh(Variable x);

enum class Activation { kNone, kRelu, kGelu, kGeluTanh, kTanh };

/// `activation(first half) * second half` of the last axis, in one pass. With GELU, that is GeGLU.
Variable gated(const Variable& x, Activation activation);

}  // namespace tapegrad
