#pragma once

// Element-wise functions. Integers are computed as float32, except by abs and relu.

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

Variable abs(const Variable& x);
Variable exp(const Variable& x);
Variable log(const Variable& x);
Variable sqrt(const Variable& x);
Variable rsqrt(const Variable& x);
Variable tanh(const Variable& x);
Variable sigmoid(const Variable& x);
/// log(1 + exp(x)), without overflow.
Variable softplus(const Variable& x);
Variable relu(const Variable& x);
/// The exact form, with erf: Transformers' "gelu".
Variable gelu(const Variable& x);
/// The approximation with tanh: Transformers' "gelu_new".
Variable gelu_tanh(const Variable& x);

}  // namespace tapegrad
