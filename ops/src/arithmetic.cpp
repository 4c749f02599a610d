#include "tapegrad/ops/arithmetic.h"

#include "tapegrad/autograd/record.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/unary.h"

namespace tapegrad {
namespace {

using kernels::Binary;

Tensor compute(const char* op, Binary kernel, const Variable& a, const Variable& b) {
  const Shape shape = broadcast_shapes(op, a.shape(), b.shape());
  Tensor out = Tensor::empty(shape, a.options());
  kernels::backend_of(out).binary(kernel, a.value().broadcast_to(shape),
                                  b.value().broadcast_to(shape), out);
  return out;
}

Variable extremum(const char* op, Binary kernel, const Operand& left, const Operand& right) {
  const auto [a, b] = Operand::promote(left, right);
  const Tensor out = compute(op, kernel, a, b);
  return record_op(op, out, {a, b},
                   [a = Saved(a.value()), b = Saved(b.value()), out = Saved(out)](
                       const Tensor& grad, GradSinks inputs) {
                     const Variable share = where(eq(*a, *b), grad / 2, grad);
                     if (inputs[0]) inputs[0].add(where(eq(*a, *out), share, 0));
                     if (inputs[1]) inputs[1].add(where(eq(*b, *out), share, 0));
                   });
}

/// The exponents that models use, by kernels that are exact and much faster than the general one.
Variable common_power(const Variable& x, double exponent) {
  if (exponent == 1) return x * 1;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return 1 / x;
  return {};
}

}  // namespace

Variable add(const Operand& a, const Operand& b) {
  const auto [x, y] = Operand::promote(a, b);
  return record_op("add", compute("add", Binary::kAdd, x, y), {x, y},
                   [](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(grad);
                     inputs[1].add(grad);
                   });
}

Variable sub(const Operand& a, const Operand& b) {
  const auto [x, y] = Operand::promote(a, b, DType::kInt32);
  return record_op("sub", compute("sub", Binary::kSubtract, x, y), {x, y},
                   [](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(grad);
                     if (inputs[1]) inputs[1].add(-grad);
                   });
}

Variable mul(const Operand& a, const Operand& b) {
  const auto [x, y] = Operand::promote(a, b);
  return record_op("mul", compute("mul", Binary::kMultiply, x, y), {x, y},
                   [x = save_for(y, x.value()), y = save_for(x, y.value())](const Tensor& grad,
                                                                            GradSinks inputs) {
                     if (inputs[0]) inputs[0].add(grad * *y);
                     if (inputs[1]) inputs[1].add(grad * *x);
                   });
}

Variable div(const Operand& a, const Operand& b) {
  const auto [x, y] = Operand::promote(a, b, DType::kFloat32);
  const Tensor out = compute("div", Binary::kDivide, x, y);
  return record_op(
      "div", out, {x, y},
      [y = Saved(y.value()), out = save_for(y, out)](const Tensor& grad, GradSinks inputs) {
        const Variable scaled = grad / *y;
        inputs[0].add(scaled);
        if (inputs[1]) inputs[1].add(-scaled * *out);
      });
}

Variable pow(const Operand& base, const Operand& exponent) {
  const auto [x, y] = Operand::promote(base, exponent, DType::kFloat32);
  if (exponent.is_number()) {
    if (Variable result = common_power(x, exponent.number()); result.defined()) return result;
  }
  const Tensor out = compute("pow", Binary::kPow, x, y);
  return record_op("pow", out, {x, y},
                   [x = Saved(x.value()), y = Saved(y.value()), out = save_for(y, out)](
                       const Tensor& grad, GradSinks inputs) {
                     // At a base of zero both formulas would multiply zero by infinity.
                     if (inputs[0]) inputs[0].add(where(eq(*y, 0), 0, grad * *y * pow(*x, *y - 1)));
                     if (inputs[1]) inputs[1].add(where(eq(*x, 0), 0, grad * *out * log(*x)));
                   });
}

Variable neg(const Variable& x) { return mul(x, -1); }

Variable maximum(const Operand& a, const Operand& b) {
  return extremum("maximum", Binary::kMaximum, a, b);
}

Variable minimum(const Operand& a, const Operand& b) {
  return extremum("minimum", Binary::kMinimum, a, b);
}

Variable clamp(const Variable& x, const std::optional<Operand>& min,
               const std::optional<Operand>& max) {
  require(min || max, "clamp: needs a min or a max");
  const Variable raised = min ? where(lt(x, *min), *min, x) : x;
  return max ? where(gt(raised, *max), *max, raised) : raised;
}

Variable where(const Variable& condition, const Operand& a, const Operand& b) {
  require(condition.dtype() == DType::kBool, "where: the condition must be bool, got {}",
          condition.dtype());
  const auto [x, y] = Operand::promote(a, b);
  const Shape shape =
      broadcast_shapes("where", condition.shape(), broadcast_shapes("where", x.shape(), y.shape()));

  const Tensor out = Tensor::empty(shape, x.options());
  kernels::backend_of(out).where(condition.value().broadcast_to(shape),
                                 x.value().broadcast_to(shape), y.value().broadcast_to(shape), out);

  return record_op("where", out, {x, y},
                   [chosen = Saved(condition.value())](const Tensor& grad, GradSinks inputs) {
                     if (inputs[0]) inputs[0].add(where(*chosen, grad, 0));
                     if (inputs[1]) inputs[1].add(where(*chosen, 0, grad));
                   });
}

}  // namespace tapegrad
