#include "tapegrad/ops/arithmetic.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/unary.h"

namespace tapegrad {
namespace {

using kernels::Binary;

Tensor compute(const Op& op, Binary kernel, const Variable& a, const Variable& b) {
  const Shape shape = broadcast_shapes(op.name(), a.shape(), b.shape());
  const auto has_room = [&](const Variable& x) { return x.shape() == shape && is_dying(x); };
  Tensor out = has_room(a)   ? a.value()
               : has_room(b) ? b.value()
                             : Tensor::empty(shape, a.options());
  kernels::backend_of(out).binary(kernel, a.value().broadcast_to(shape),
                                  b.value().broadcast_to(shape), out);
  return out;
}

Variable extremum(const char* name, Binary kernel, const Operand& left, const Operand& right) {
  const auto [x, y] = Operand::promote(left, right);
  const Op op(name);
  const Saved a(x.value());
  const Saved b(y.value());
  const Tensor out = compute(op, kernel, x, y);
  return record_op(op, out, {x, y}, [a, b, out = Saved(out)](const Tensor& grad, GradSinks inputs) {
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

Variable add(Operand a, Operand b) {
  const auto [x, y] = Operand::promote(std::move(a), std::move(b));
  const Op op("add");
  const Tensor out = compute(op, Binary::kAdd, x, y);
  return record_op(op, out, {x, y}, [](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(grad);
    inputs[1].add(grad);
  });
}

Variable sub(Operand a, Operand b) {
  const auto [x, y] = Operand::promote(std::move(a), std::move(b), DType::kInt32);
  const Op op("sub");
  const Tensor out = compute(op, Binary::kSubtract, x, y);
  return record_op(op, out, {x, y}, [](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(grad);
    if (inputs[1]) inputs[1].add(-grad);
  });
}

Variable mul(Operand a, Operand b) {
  const auto [x, y] = Operand::promote(std::move(a), std::move(b));
  const Op op("mul");
  const Saved left = save_for(y, x.value());
  const Saved right = save_for(x, y.value());
  const Tensor out = compute(op, Binary::kMultiply, x, y);
  return record_op(op, out, {x, y}, [left, right](const Tensor& grad, GradSinks inputs) {
    if (inputs[0]) inputs[0].add(grad * *right);
    if (inputs[1]) inputs[1].add(grad * *left);
  });
}

Variable div(Operand a, Operand b) {
  const auto [x, y] = Operand::promote(std::move(a), std::move(b), DType::kFloat32);
  const Op op("div");
  const Saved divisor = wants_grad(x) || wants_grad(y) ? Saved(y.value()) : Saved();
  const Tensor out = compute(op, Binary::kDivide, x, y);
  return record_op(op, out, {x, y},
                   [divisor, out = save_for(y, out)](const Tensor& grad, GradSinks inputs) {
                     const Variable scaled = grad / *divisor;
                     inputs[0].add(scaled);
                     if (inputs[1]) inputs[1].add(-scaled * *out);
                   });
}

Variable pow(const Operand& base, const Operand& exponent) {
  const auto [x, y] = Operand::promote(base, exponent, DType::kFloat32);
  if (exponent.is_number()) {
    if (Variable result = common_power(x, exponent.number()); result.defined()) return result;
  }
  const Op op("pow");
  const Saved saved_x(x.value());
  const Saved saved_y(y.value());
  const Tensor out = compute(op, Binary::kPow, x, y);
  return record_op(
      op, out, {x, y},
      [x = saved_x, y = saved_y, out = save_for(y, out)](const Tensor& grad, GradSinks inputs) {
        // At a base of zero both formulas would multiply zero by infinity.
        if (inputs[0]) inputs[0].add(where(eq(*y, 0), 0, grad * *y * pow(*x, *y - 1)));
        if (inputs[1]) inputs[1].add(where(eq(*x, 0), 0, grad * *out * log(*x)));
      });
}

Variable neg(Variable x) { return mul(std::move(x), -1); }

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
  auto [x, y] = Operand::promote(a, b);
  const Device device = condition.device().is_cpu() ? x.device() : condition.device();
  const Tensor mask = as_input_on(device, condition).value();
  x = as_input_on(device, x);
  y = as_input_on(device, y);
  const Op op("where");
  const Shape shape =
      broadcast_shapes("where", condition.shape(), broadcast_shapes("where", x.shape(), y.shape()));

  const Tensor out = Tensor::empty(shape, x.options());
  kernels::backend_of(out).where(mask.broadcast_to(shape), x.value().broadcast_to(shape),
                                 y.value().broadcast_to(shape), out);

  return record_op(op, out, {x, y}, [chosen = Saved(mask)](const Tensor& grad, GradSinks inputs) {
    if (inputs[0]) inputs[0].add(where(*chosen, grad, 0));
    if (inputs[1]) inputs[1].add(where(*chosen, 0, grad));
  });
}

}  // namespace tapegrad
