#include "tapegrad/ops/arithmetic.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/reduction.h"
#include "tapegrad/ops/unary.h"

namespace tapegrad {
namespace {

using kernels::Binary;

Tensor compute(const Op& op, Binary kernel, const Variable& a, const Variable& b, DType dtype) {
  const Shape shape = broadcast_shapes(op.name(), a.shape(), b.shape());
  const auto has_room = [&](const Variable& x) {
    return x.dtype() == dtype && x.shape() == shape && is_dying(x);
  };
  const Variable* spent = has_room(a) ? &a : has_room(b) ? &b : nullptr;
  const Tensor left = a.value().broadcast_to(shape);
  const Tensor right = b.value().broadcast_to(shape);
  Tensor out = spent != nullptr ? spent->value() : kernels::empty_like({&left, &right}, dtype);
  kernels::backend_of(out).binary(kernel, left, right, out);
  return out;
}

Variable extremum(const char* name, Binary kernel, Operand left, Operand right) {
  const auto [x, y, dtype] = Operand::promote(std::move(left), std::move(right));
  const Op op(name);
  const bool saves = wants_grad(x) || wants_grad(y);
  const Saved a(saves ? x.value() : Tensor());
  const Saved b(saves ? y.value() : Tensor());
  const Tensor out = compute(op, kernel, x, y, dtype);
  return record_op(op, out, {x, y}, [a, b, out = Saved(out)](const Tensor& grad, GradSinks inputs) {
    const Variable share = where(eq(*a, *b), grad / 2, grad);
    if (inputs[0]) inputs[0].add(where(eq(*a, *out), share, 0));
    if (inputs[1]) inputs[1].add(where(eq(*b, *out), share, 0));
  });
}

Operand::Promoted checked_division(const char* op, Operand a, Operand b) {
  const bool may_be_zero = !b.is_number() || b.number() == 0;
  Operand::Promoted operands = Operand::promote(std::move(a), std::move(b), DType::kInt32);
  require(is_floating(operands.dtype) || !may_be_zero || all(operands.b).item() != 0,
          "{}: cannot divide integers by zero", op);
  return operands;
}

/// The backward of an op whose result is constant, at least in pieces.
void add_zeros(const Tensor& grad, GradSinks inputs) {
  for (const GradSink& input : inputs) {
    if (input) input.add(zeros(input.shape(), grad.options()));
  }
}

/// The exponents that models use, by kernels that are exact and much faster than the general one.
Variable common_power(const Variable& x, double exponent) {
  if (exponent == 0) {
    return record_op("pow", ones(x.shape(), x.options().with(promote(x.dtype(), DType::kFloat32))),
                     {x}, add_zeros);
  }
  if (exponent == 1) return x * 1.0;
  if (exponent == 2) return square(x);
  if (exponent == 3) return cube(x);
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return 1 / x;
  return {};
}

}  // namespace

Variable add(Operand a, Operand b) {
  const auto [x, y, dtype] = Operand::promote(std::move(a), std::move(b));
  const Op op("add");
  const Tensor out = compute(op, Binary::kAdd, x, y, dtype);
  return record_op(op, out, {x, y}, [](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(grad);
    inputs[1].add(grad);
  });
}

Variable sub(Operand a, Operand b) {
  const auto [x, y, dtype] = Operand::promote(std::move(a), std::move(b), DType::kInt32);
  const Op op("sub");
  const Tensor out = compute(op, Binary::kSubtract, x, y, dtype);
  return record_op(op, out, {x, y}, [](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(grad);
    if (inputs[1]) inputs[1].add(-grad);
  });
}

Variable mul(Operand a, Operand b) {
  const auto [x, y, dtype] = Operand::promote(std::move(a), std::move(b));
  const Op op("mul");
  const Saved left = save_for(y, x.value());
  const Saved right = save_for(x, y.value());
  const Tensor out = compute(op, Binary::kMultiply, x, y, dtype);
  return record_op(op, out, {x, y}, [left, right](const Tensor& grad, GradSinks inputs) {
    if (inputs[0]) inputs[0].add(grad * *right);
    if (inputs[1]) inputs[1].add(grad * *left);
  });
}

Variable div(Operand a, Operand b) {
  const auto [x, y, dtype] = Operand::promote(std::move(a), std::move(b), DType::kFloat32);
  const Op op("div");
  const Saved divisor = wants_grad(x) || wants_grad(y) ? Saved(y.value()) : Saved();
  const Tensor out = compute(op, Binary::kDivide, x, y, dtype);
  return record_op(op, out, {x, y},
                   [divisor, out = save_for(y, out)](const Tensor& grad, GradSinks inputs) {
                     const Variable scaled = grad / *divisor;
                     inputs[0].add(scaled);
                     if (inputs[1]) inputs[1].add(-scaled * *out);
                   });
}

Variable pow(const Operand& base, const Operand& exponent) {
  const auto [a, b, dtype] = Operand::promote(base, exponent, DType::kFloat32);
  if (exponent.is_number()) {
    if (Variable result = common_power(a, exponent.number()); result.defined()) return result;
  }
  const Variable x = cast(a, dtype);
  const Variable y = cast(b, dtype);
  const Op op("pow");
  const Saved saved_x(x.value());
  const Saved saved_y(y.value());
  const Tensor out = compute(op, Binary::kPow, x, y, dtype);
  return record_op(
      op, out, {x, y},
      [x = saved_x, y = saved_y, out = save_for(y, out)](const Tensor& grad, GradSinks inputs) {
        // At a base of zero both formulas would multiply zero by infinity.
        if (inputs[0]) inputs[0].add(where(eq(*y, 0), 0, grad * *y * pow(*x, *y - 1)));
        if (inputs[1]) inputs[1].add(where(eq(*x, 0), 0, grad * *out * log(*x)));
      });
}

Variable remainder(Operand a, Operand b) {
  const auto [x, y, dtype] = checked_division("remainder", std::move(a), std::move(b));
  const Op op("remainder");
  const Saved dividend = save_for(y, x.value());
  const Saved divisor = save_for(y, y.value());
  const Tensor out = compute(op, Binary::kRemainder, x, y, dtype);
  return record_op(op, out, {x, y}, [dividend, divisor](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(grad);
    if (inputs[1]) inputs[1].add(-floor_divide(*dividend, *divisor) * grad);
  });
}

Variable floor_divide(Operand a, Operand b) {
  const auto [x, y, dtype] = checked_division("floor_divide", std::move(a), std::move(b));
  const Op op("floor_divide");
  const Tensor out = compute(op, Binary::kFloorDivide, x, y, dtype);
  return record_op(op, out, {x, y}, add_zeros);
}

Variable neg(Variable x) {
  return is_floating(x.dtype()) ? mul(std::move(x), -1) : sub(0, std::move(x));
}

Variable maximum(Operand a, Operand b) {
  return extremum("maximum", Binary::kMaximum, std::move(a), std::move(b));
}

Variable minimum(Operand a, Operand b) {
  return extremum("minimum", Binary::kMinimum, std::move(a), std::move(b));
}

Variable clamp(const Variable& x, const std::optional<Operand>& min,
               const std::optional<Operand>& max) {
  require(min || max, "clamp: needs a min or a max");
  const Variable low = min ? Operand::promote(x, *min).b : Variable();
  const Variable high = max ? Operand::promote(x, *max).b : Variable();
  const Op op("clamp");
  Variable out = x.detach();
  if (min) out = maximum(std::move(out), low.detach());
  if (max) out = minimum(std::move(out), high.detach());

  const auto saved = [](const Variable& bound) {
    return bound.defined() ? Saved(bound.value()) : Saved();
  };
  return record_op(op, out.value(), {x, low, high},
                   [x = Saved(x.value()), low = saved(low), high = saved(high)](const Tensor& grad,
                                                                                GradSinks inputs) {
                     Variable passed = grad;
                     if (high->defined()) {
                       const Variable capped = gt(low->defined() ? maximum(*x, *low) : *x, *high);
                       if (inputs[2]) inputs[2].add(where(capped, grad, 0));
                       passed = where(capped, 0, grad);
                     }
                     if (low->defined()) {
                       const Variable raised = lt(*x, *low);
                       if (inputs[1]) inputs[1].add(where(raised, passed, 0));
                       passed = where(raised, 0, passed);
                     }
                     inputs[0].add(passed);
                   });
}

Variable leaky_relu(Variable x, double slope) {
  const auto [input, factor, dtype] = Operand::promote(std::move(x), slope);
  const Op op("leaky_relu");
  const Saved saved = save_for(input, input.value());
  const Tensor out = compute(op, Binary::kLeakyRelu, input, factor, dtype);
  return record_op(op, out, {input}, [saved, slope](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(where(gt(*saved, 0), grad, grad * slope));
  });
}

Variable where(const Variable& condition, const Operand& a, const Operand& b) {
  require(condition.dtype() == DType::kBool, "where: the condition must be bool, got {}",
          condition.dtype());
  auto [x, y, dtype] = Operand::promote(a, b);
  const Device device = condition.device().is_cpu() ? x.device() : condition.device();
  const Tensor mask = as_input_on(device, condition).value();
  x = as_input_on(device, x);
  y = as_input_on(device, y);
  const Op op("where");
  const Shape shape =
      broadcast_shapes("where", condition.shape(), broadcast_shapes("where", x.shape(), y.shape()));

  const Tensor everywhere = mask.broadcast_to(shape);
  const Tensor first = x.value().broadcast_to(shape);
  const Tensor second = y.value().broadcast_to(shape);
  const Tensor out = kernels::empty_like({&first, &second, &everywhere}, dtype);
  kernels::backend_of(out).where(everywhere, first, second, out);

  return record_op(op, out, {x, y}, [chosen = Saved(mask)](const Tensor& grad, GradSinks inputs) {
    if (inputs[0]) inputs[0].add(where(*chosen, grad, 0));
    if (inputs[1]) inputs[1].add(where(*chosen, 0, grad));
  });
}

}  // namespace tapegrad
