#include "tapegrad/ops/unary.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::Unary;

Variable apply(const char* name, Unary kernel, Variable x) {
  const Op op(name);
  const DType dtype = promote(x.dtype(), DType::kFloat32);
  const bool uses_output = derivative_uses_output(kernel);
  const Saved input = uses_output ? Saved() : save_for(x, x.value());
  const Tensor out =
      x.dtype() == dtype && is_dying(x) ? x.value() : kernels::empty_like({&x.value()}, dtype);
  backend_of(out).unary(kernel, x.value(), out);

  return record_op(
      op, out, {std::move(x)},
      [kernel, saved = uses_output ? Saved(out) : input](const Tensor& grad, GradSinks inputs) {
        const Tensor result = reuse_or_empty(grad);
        backend_of(grad).unary_backward(kernel, *saved, grad, result);
        inputs[0].add(result);
      });
}

std::pair<Tensor, Tensor> halves_of(const Tensor& x) {
  const int64_t half = x.size(-1) / 2;
  return {x.slice(-1, 0, half), x.slice(-1, half, 2 * half)};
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

Variable floor(Variable x) {
  return is_floating(x.dtype()) ? apply("floor", Unary::kFloor, std::move(x)) : clone_layout(x);
}

Variable round(Variable x) {
  return is_floating(x.dtype()) ? apply("round", Unary::kRound, std::move(x)) : clone_layout(x);
}

Variable sign(Variable x) {
  if (is_floating(x.dtype())) return apply("sign", Unary::kSign, std::move(x));
  return x.dtype() == DType::kBool ? clone_layout(x) : clamp(x, -1, 1);
}

Variable sin(Variable x) { return apply("sin", Unary::kSin, std::move(x)); }
Variable cos(Variable x) { return apply("cos", Unary::kCos, std::move(x)); }
Variable erf(Variable x) { return apply("erf", Unary::kErf, std::move(x)); }
Variable log1p(Variable x) { return apply("log1p", Unary::kLog1p, std::move(x)); }
Variable silu(Variable x) { return apply("silu", Unary::kSilu, std::move(x)); }
Variable logsigmoid(Variable x) { return -softplus(-std::move(x)); }
Variable square(Variable x) { return apply("square", Unary::kSquare, std::move(x)); }
Variable cube(Variable x) { return apply("cube", Unary::kCube, std::move(x)); }
Variable exp(Variable x) { return apply("exp", Unary::kExp, std::move(x)); }
Variable log(Variable x) { return apply("log", Unary::kLog, std::move(x)); }
Variable sqrt(Variable x) { return apply("sqrt", Unary::kSqrt, std::move(x)); }
Variable rsqrt(Variable x) { return apply("rsqrt", Unary::kRsqrt, std::move(x)); }
Variable tanh(Variable x) { return apply("tanh", Unary::kTanh, std::move(x)); }
Variable sigmoid(Variable x) { return apply("sigmoid", Unary::kSigmoid, std::move(x)); }
Variable softplus(Variable x) { return apply("softplus", Unary::kSoftplus, std::move(x)); }
Variable gelu(Variable x) { return apply("gelu", Unary::kGelu, std::move(x)); }
Variable gelu_tanh(Variable x) { return apply("gelu_tanh", Unary::kGeluTanh, std::move(x)); }

Variable gated(const Variable& x, Activation activation) {
  const Op op("gated");
  require_same_floats("gated", {x});
  require(x.rank() > 0 && x.size(-1) % 2 == 0, "gated: the last axis of {} has no two halves",
          x.shape());
  const std::optional<Unary> kernel = kernel_of(activation);
  if (!kernel) fail("gated: needs an activation");

  const Saved input(x.value());
  const auto compute = [kernel = *kernel, input] {
    const auto [gates, values] = halves_of(*input);
    Tensor result = Tensor::empty(gates.shape(), gates.options());
    backend_of(result).gate(kernel, gates, values, result);
    return result;
  };
  const Tensor out = compute();
  return record_op(op, out, {x},
                   [kernel = *kernel, input, recipe = offer_recipe(out, compute)](
                       const Tensor& grad, GradSinks inputs) {
                     const Tensor result = Tensor::empty(input->shape(), input->options());
                     const auto [gates, values] = halves_of(*input);
                     const auto [gate_grads, value_grads] = halves_of(result);
                     backend_of(grad).gate_backward(kernel, gates, values, grad, gate_grads);
                     backend_of(grad).gate(kernel, gates, grad, value_grads);
                     inputs[0].add(result);
                   });
}

}  // namespace tapegrad
