#include "tapegrad/ops/unary.h"

#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/backend.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::Unary;

Variable apply(const char* name, Unary kernel, Variable x) {
  if (const DType dtype = promote(x.dtype(), DType::kFloat32); dtype != x.dtype())
    x = cast(x, dtype);
  const Op op(name);
  const bool uses_output = derivative_uses_output(kernel);
  const Saved input = uses_output ? Saved() : save_for(x, x.value());
  const Tensor out = reuse_or_empty(x);
  backend_of(out).unary(kernel, x.value(), out);

  return record_op(
      op, out, {x},
      [kernel, saved = uses_output ? Saved(out) : input](const Tensor& grad, GradSinks inputs) {
        const Tensor result = reuse_or_empty(grad);
        backend_of(grad).unary_backward(kernel, *saved, grad, result);
        inputs[0].add(result);
      });
}

}  // namespace

Variable abs(Variable x) {
  if (!is_floating(x.dtype())) return maximum(x, -x);
  return apply("abs", Unary::kAbs, std::move(x));
}

Variable relu(Variable x) {
  if (!is_floating(x.dtype())) return maximum(x, 0);
  return apply("relu", Unary::kRelu, std::move(x));
}

Variable exp(Variable x) { return apply("exp", Unary::kExp, std::move(x)); }
Variable log(Variable x) { return apply("log", Unary::kLog, std::move(x)); }
Variable sqrt(Variable x) { return apply("sqrt", Unary::kSqrt, std::move(x)); }
Variable rsqrt(Variable x) { return apply("rsqrt", Unary::kRsqrt, std::move(x)); }
Variable tanh(Variable x) { return apply("tanh", Unary::kTanh, std::move(x)); }
Variable sigmoid(Variable x) { return apply("sigmoid", Unary::kSigmoid, std::move(x)); }
Variable softplus(Variable x) { return apply("softplus", Unary::kSoftplus, std::move(x)); }
Variable gelu(Variable x) { return apply("gelu", Unary::kGelu, std::move(x)); }
Variable gelu_tanh(Variable x) { return apply("gelu_tanh", Unary::kGeluTanh, std::move(x)); }

}  // namespace tapegrad
