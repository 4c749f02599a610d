#include "tapegrad/ops/unary.h"

#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/backend.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::Unary;

Variable apply(const char* op, Unary kernel, const Variable& input) {
  const Variable x = cast(input, promote(input.dtype(), DType::kFloat32));
  const Tensor out = Tensor::empty(x.shape(), x.options());
  backend_of(out).unary(kernel, x.value(), out);

  return record_op(op, out, {x},
                   [kernel, saved = Saved(derivative_uses_output(kernel) ? out : x.value())](
                       const Tensor& grad, GradSinks inputs) {
                     const Tensor result = reuse_or_empty(grad);
                     backend_of(grad).unary_backward(kernel, *saved, grad, result);
                     inputs[0].add(result);
                   });
}

}  // namespace

Variable abs(const Variable& x) {
  return is_floating(x.dtype()) ? apply("abs", Unary::kAbs, x) : maximum(x, -x);
}

Variable relu(const Variable& x) {
  return is_floating(x.dtype()) ? apply("relu", Unary::kRelu, x) : maximum(x, 0);
}

Variable exp(const Variable& x) { return apply("exp", Unary::kExp, x); }
Variable log(const Variable& x) { return apply("log", Unary::kLog, x); }
Variable sqrt(const Variable& x) { return apply("sqrt", Unary::kSqrt, x); }
Variable rsqrt(const Variable& x) { return apply("rsqrt", Unary::kRsqrt, x); }
Variable tanh(const Variable& x) { return apply("tanh", Unary::kTanh, x); }
Variable sigmoid(const Variable& x) { return apply("sigmoid", Unary::kSigmoid, x); }
Variable softplus(const Variable& x) { return apply("softplus", Unary::kSoftplus, x); }
Variable gelu(const Variable& x) { return apply("gelu", Unary::kGelu, x); }
Variable gelu_tanh(const Variable& x) { return apply("gelu_tanh", Unary::kGeluTanh, x); }

}  // namespace tapegrad
