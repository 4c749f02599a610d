#include "tapegrad/ops/loss.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/reduction.h"
#include "tapegrad/ops/unary.h"

namespace tapegrad {
namespace {

using kernels::backend_of;

Variable reduced(const Variable& losses, Reduction reduction) {
  if (reduction == Reduction::kNone) return losses;
  return reduction == Reduction::kSum ? sum(losses) : mean(losses);
}

/// `targets` in the predictions' dtype. Broadcasting [n, 1] against [n] would train on nonsense, so
/// the shapes must be equal.
Variable checked_targets(const char* op, const Variable& predictions, const Variable& targets) {
  require_same_floats(op, {predictions});
  require(predictions.shape() == targets.shape(),
          "{}: the predictions are {}, but the targets are {}", op, predictions.shape(),
          targets.shape());
  return as_input_on(predictions.device(), cast(targets, widen(predictions.dtype())));
}

Variable floored_log(const Variable& x) { return maximum(log(x), -100); }

}  // namespace

Variable cross_entropy(const Variable& logits, const Tensor& targets,
                       const CrossEntropyOptions& options) {
  if (is_narrow(logits.dtype())) return cross_entropy(widened(logits), targets, options);
  const Op op("cross_entropy");
  require_same_floats("cross_entropy", {logits});
  require(logits.rank() == 2 && targets.shape() == Shape{logits.size(0)},
          "cross_entropy: needs logits of [rows, classes] and targets of [rows], got {} and {}",
          logits.shape(), targets.shape());
  const Shape classes{logits.size(1)};
  require(!options.weight.defined() || options.weight.shape() == classes,
          "cross_entropy: weights of {} do not fit {} classes", options.weight.shape(), classes[0]);
  require(options.label_smoothing >= 0 && options.label_smoothing <= 1,
          "cross_entropy: label smoothing must be from 0 to 1, got {}", options.label_smoothing);

  // The small tensors are copied, so that only the logits need watching for changes.
  const kernels::CrossEntropy loss{
      .logits = kernels::contiguous(logits.value()),
      .targets =
          kernels::clone(checked_ids("cross_entropy", targets, classes[0], options.ignore_index)),
      .class_weights = options.weight.defined()
                           ? kernels::clone(options.weight, logits.dtype()).to(logits.device())
                           : ones(classes, logits.options()),
      .ignore_index = options.ignore_index,
      .label_smoothing = options.label_smoothing};
  const Tensor row_losses = Tensor::empty(targets.shape(), logits.options());
  const Tensor row_weights = Tensor::empty(targets.shape(), logits.options());
  backend_of(row_losses).cross_entropy(loss, row_losses, row_weights);

  const Variable losses =
      record_op(op, row_losses, {logits},
                [loss, saved = Saved(loss.logits)](const Tensor& grad, GradSinks inputs) {
                  const Tensor result = Tensor::empty(saved->shape(), grad.options());
                  backend_of(grad).cross_entropy_backward(loss, kernels::contiguous(grad), result);
                  inputs[0].add(result);
                });
  if (options.reduction != Reduction::kMean) return reduced(losses, options.reduction);
  const Variable total_weight = sum(row_weights);
  return sum(losses) / where(eq(total_weight, 0), 1, total_weight);
}

Variable binary_cross_entropy_with_logits(const Variable& logits, const Variable& targets,
                                          const BinaryCrossEntropyOptions& options) {
  const char* op = "binary_cross_entropy_with_logits";
  const Variable y = checked_targets(op, logits, targets);
  Variable positive = y * softplus(-logits);
  if (const Tensor& weight = options.pos_weight; weight.defined()) {
    require(broadcast_shapes(op, weight.shape(), y.shape()) == y.shape(),
            "{}: a pos_weight of {} does not fit targets of {}", op, weight.shape(), y.shape());
    positive = positive * cast(weight, y.dtype());
  }
  return reduced(positive + (1 - y) * softplus(widened(logits)), options.reduction);
}

Variable binary_cross_entropy(const Variable& probabilities, const Variable& targets,
                              Reduction reduction) {
  const Variable y = checked_targets("binary_cross_entropy", probabilities, targets);
  const Op op("binary_cross_entropy");
  const Tensor p = kernels::converted(probabilities.value(), y.dtype());
  require(sum(lt(p, 0) + gt(p, 1)).item() == 0,
          "binary_cross_entropy: probabilities must be from 0 to 1; for logits, use "
          "binary_cross_entropy_with_logits");

  const Variable losses =
      record_op(op, ((y.value() - 1) * floored_log(1 - p) - y.value() * floored_log(p)).value(),
                {probabilities, y},
                [p = Saved(p), y = Saved(y.value())](const Tensor& grad, GradSinks inputs) {
                  if (inputs[0]) inputs[0].add(grad * (*p - *y) / maximum(*p * (1 - *p), 1e-12));
                  if (inputs[1]) inputs[1].add(grad * (floored_log(1 - *p) - floored_log(*p)));
                });
  return reduced(losses, reduction);
}

Variable mse_loss(const Variable& predictions, const Variable& targets, Reduction reduction) {
  return reduced(pow(predictions - checked_targets("mse_loss", predictions, targets), 2),
                 reduction);
}

}  // namespace tapegrad
