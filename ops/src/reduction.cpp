#include "tapegrad/ops/reduction.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/comparison.h"

namespace tapegrad {
namespace {

/// Which axes of a shape are reduced, and what is left.
struct Plan {
  Plan(const char* op, const Shape& shape, const Axes& wanted, bool keepdim)
      : axes(checked_axes(op, wanted, shape.rank())) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (wanted.empty()) axes.push_back(axis);
      const bool is_reduced = std::ranges::count(axes, axis) > 0;
      kept_shape.push_back(is_reduced ? 1 : shape[axis]);
      if (keepdim || !is_reduced) result_shape.push_back(kept_shape[axis]);
      if (is_reduced) count *= shape[axis];
    }
  }

  Axes axes;
  Shape kept_shape;
  Shape result_shape;
  int64_t count = 1;  // Elements behind each result.
};

Variable extreme_values(const char* name, kernels::Reduction kernel, const Variable& x,
                        const Axes& axes, bool keepdim) {
  const Op op(name);
  const Plan plan(name, x.shape(), axes, keepdim);
  require(plan.count > 0, "{}: there is no element along an empty axis of {}", name, x.shape());
  const Tensor extrema = kernels::reduce(kernel, x.value(), plan.axes);

  return record_op(
      op, extrema.view(plan.result_shape), {x},
      [axes = plan.axes, x = Saved(x.value()), extrema = Saved(extrema)](const Tensor& grad,
                                                                         GradSinks inputs) {
        const Variable winners = eq(*x, *extrema);
        inputs[0].add(winners * (grad.view(extrema->shape()) / sum(winners, axes, true)));
      });
}

Variable extreme_positions(const char* name, kernels::Reduction kernel, const Variable& x,
                           std::optional<int> axis, bool keepdim) {
  const Op op(name);
  const Plan plan(name, x.shape(), axis ? Axes{*axis} : Axes{}, keepdim);
  require(plan.count > 0, "{}: there is no element along an empty axis of {}", name, x.shape());
  if (axis && x.value().is_broadcast()) {  // Each distinct line once.
    const Variable once =
        extreme_positions(name, kernel, kernels::unbroadcast(x.value()), axis, true);
    const Tensor all =
        kernels::reshaped(once.value().broadcast_to(plan.kept_shape), plan.result_shape);
    return record_constant(op, all, {x});
  }
  const Tensor in = axis ? kernels::around_axes(x.value(), static_cast<int>(plan.axes[0]),
                                                static_cast<int>(plan.axes[0]))
                         : kernels::reshaped(x.value(), {1, x.numel(), 1});

  const Tensor out = Tensor::empty(plan.result_shape, x.options().with(DType::kInt64));
  kernels::backend_of(in).find_extrema(kernel, in, out.view(in.shape().without(1)));
  return record_constant(op, out, {x});
}

/// `any` is the maximum of bools, and `all` their minimum.
Variable truth(const char* name, kernels::Reduction kernel, const Variable& x, const Axes& axes,
               bool keepdim) {
  const Plan plan(name, x.shape(), axes, keepdim);
  if (plan.count > 0) return extreme_values(name, kernel, cast(x, DType::kBool), axes, keepdim);
  return full(plan.result_shape, kernel == kernels::Reduction::kMin ? 1 : 0,
              x.options().with(DType::kBool));
}

Tensor running_sums(kernels::Order order, const Tensor& x, int axis) {
  const Tensor lines =
      kernels::around_axes(kernels::converted(x, kernels::sum_dtype(x.dtype())), axis, axis);
  const Tensor sums = Tensor::empty(lines.shape(), lines.options());
  kernels::backend_of(sums).cumsum(order, lines, sums);
  return sums.view(x.shape());
}

}  // namespace

Variable sum(const Variable& x, const Axes& axes, bool keepdim) {
  const Op op("sum");
  const Plan plan("sum", x.shape(), axes, keepdim);
  const Tensor out = kernels::reduce(kernels::Reduction::kSum, x.value(), plan.axes);

  return record_op(op, out.view(plan.result_shape), {x},
                   [kept = plan.kept_shape](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(grad.view(kept).broadcast_to(inputs[0].shape()));
                   });
}

Variable mean(const Variable& x, const Axes& axes, bool keepdim) {
  const Plan plan("mean", x.shape(), axes, keepdim);
  return sum(x, axes, keepdim) / plan.count;
}

Variable max(const Variable& x, const Axes& axes, bool keepdim) {
  return extreme_values("max", kernels::Reduction::kMax, x, axes, keepdim);
}

Variable min(const Variable& x, const Axes& axes, bool keepdim) {
  return extreme_values("min", kernels::Reduction::kMin, x, axes, keepdim);
}

Variable argmax(const Variable& x, std::optional<int> axis, bool keepdim) {
  return extreme_positions("argmax", kernels::Reduction::kMax, x, axis, keepdim);
}

Variable argmin(const Variable& x, std::optional<int> axis, bool keepdim) {
  return extreme_positions("argmin", kernels::Reduction::kMin, x, axis, keepdim);
}

Variable any(const Variable& x, const Axes& axes, bool keepdim) {
  return truth("any", kernels::Reduction::kMax, x, axes, keepdim);
}

Variable all(const Variable& x, const Axes& axes, bool keepdim) {
  return truth("all", kernels::Reduction::kMin, x, axes, keepdim);
}

Variable norm(const Variable& x, const Axes& axes, bool keepdim) {
  const Op op("norm");
  const Plan plan("norm", x.shape(), axes, keepdim);
  const Tensor values =
      is_floating(x.dtype()) ? x.value() : kernels::converted(x.value(), DType::kFloat32);
  const Variable lengths =
      plan.axes.empty()
          ? abs(values)
          : sqrt(kernels::reduce(kernels::Reduction::kSumOfSquares, values, plan.axes));

  return record_op(op, lengths.value().view(plan.result_shape), {x},
                   [x = Saved(x.value()), lengths = Saved(lengths.value())](const Tensor& grad,
                                                                            GradSinks inputs) {
                     const Variable factors = grad.view(lengths->shape()) / *lengths;
                     inputs[0].add(*x * where(eq(*lengths, 0), 0, factors));
                   });
}

Variable cumsum(const Variable& x, int axis) {
  const Op op("cumsum");
  const int along = normalize_axis("cumsum", axis, x.rank());
  return record_op(op, running_sums(kernels::Order::kAscending, x.value(), along), {x},
                   [along](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(running_sums(kernels::Order::kDescending, grad, along));
                   });
}

Variable sum_sequences(const Variable& x, const Sequences& sequences) {
  const Op op("sum_sequences");
  require_same_floats("sum_sequences", {x});
  require(x.rank() == 2 && x.size(0) == sequences.tokens(),
          "sum_sequences: {} is not [tokens, width] for sequences of {} tokens", x.shape(),
          sequences.tokens());
  std::vector<int64_t> owners;
  for (int64_t i = 0; i < sequences.count(); ++i) owners.resize(sequences.start(i + 1), i);
  const Tensor ids = Tensor::from(owners);

  const Tensor rows = kernels::contiguous(kernels::converted(x.value(), widen(x.dtype())));
  const Tensor out = zeros({sequences.count(), x.size(1)}, rows.options());
  kernels::backend_of(out).scatter_add_rows(rows, ids, out);

  return record_op(op, out, {x}, [ids](const Tensor& grad, GradSinks inputs) {
    const Tensor spread = Tensor::empty(inputs[0].shape(), grad.options());
    kernels::backend_of(grad).gather_rows(kernels::contiguous(grad), ids, spread);
    inputs[0].add(spread);
  });
}

}  // namespace tapegrad
