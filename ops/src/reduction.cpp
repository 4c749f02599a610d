#include "tapegrad/ops/reduction.h"

#include <bitset>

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
  Plan(const char* op, const Shape& shape, const Axes& wanted, bool keepdim) {
    std::bitset<Shape::kMaxRank> reduced;
    for (const int64_t axis : wanted) reduced.set(normalize_axis(op, axis, shape.rank()));
    require(static_cast<int>(reduced.count()) == wanted.rank(), "{}: an axis is repeated in {}", op,
            wanted);
    if (wanted.empty()) reduced.set();

    for (int axis = 0; axis < shape.rank(); ++axis) {
      kept_shape.push_back(reduced[axis] ? 1 : shape[axis]);
      if (keepdim || !reduced[axis]) result_shape.push_back(kept_shape[axis]);
      if (reduced[axis]) {
        axes.push_back(axis);
        count *= shape[axis];
      }
    }
  }

  Axes axes;
  Shape kept_shape;
  Shape result_shape;
  int64_t count = 1;  // Elements behind each result.
};

}  // namespace

Variable sum(const Variable& x, const Axes& axes, bool keepdim) {
  const Op op("sum");
  const Plan plan("sum", x.shape(), axes, keepdim);
  const Tensor values = kernels::converted(x.value(), promote(x.dtype(), DType::kInt64));
  const Tensor out = kernels::reduce(kernels::Reduction::kSum, values, plan.axes);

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
  const Op op("max");
  const Plan plan("max", x.shape(), axes, keepdim);
  require(plan.count > 0, "max: there is no maximum along an empty axis of {}", x.shape());
  const Tensor peaks = kernels::reduce(kernels::Reduction::kMax, x.value(), plan.axes);

  return record_op(
      op, peaks.view(plan.result_shape), {x},
      [axes = plan.axes, x = Saved(x.value()), peaks = Saved(peaks)](const Tensor& grad,
                                                                     GradSinks inputs) {
        const Variable winners = cast(eq(*x, *peaks), grad.dtype());
        inputs[0].add(winners * (grad.view(peaks->shape()) / sum(winners, axes, true)));
      });
}

Variable argmax(const Variable& x, std::optional<int> axis, bool keepdim) {
  const Op op("argmax");
  const Plan plan("argmax", x.shape(), axis ? Axes{*axis} : Axes{}, keepdim);
  require(plan.count > 0, "argmax: there is no maximum along an empty axis of {}", x.shape());
  const Tensor in = axis ? kernels::around_axes(x.value(), static_cast<int>(plan.axes[0]),
                                                static_cast<int>(plan.axes[0]))
                         : kernels::reshaped(x.value(), {1, x.numel(), 1});

  const Tensor out = Tensor::empty(plan.result_shape, x.options().with(DType::kInt64));
  kernels::backend_of(in).argmax(in, out.view(in.shape().without(1)));
  return record_constant(op, out, {x});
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
