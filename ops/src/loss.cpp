#include "tapegrad/ops/loss.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/indexing.h"
#include "tapegrad/ops/reduction.h"
#include "tapegrad/ops/softmax.h"
#include "tapegrad/ops/unary.h"
#include "tapegrad/ops/views.h"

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

/// The weight of each class, in the dtype of the scores and on their device, if there are any.
Tensor checked_class_weights(const char* op, const Variable& scores, const Shape& targets,
                             bool soft, const CrossEntropyOptions& options) {
  require_same_floats(op, {scores});
  require(scores.rank() == 2 && targets == (soft ? scores.shape() : Shape{scores.size(0)}),
          "{}: needs scores of [rows, classes] and {}, got {} and {}", op,
          soft ? "probabilities of that shape" : "targets of [rows]", scores.shape(), targets);
  const Shape classes{scores.size(1)};
  require(!options.weight.defined() || options.weight.shape() == classes,
          "{}: weights of {} do not fit {} classes", op, options.weight.shape(), classes[0]);
  require(options.label_smoothing >= 0 && options.label_smoothing <= 1,
          "{}: label smoothing must be from 0 to 1, got {}", op, options.label_smoothing);
  const TensorOptions wide = scores.options().with(widen(scores.dtype()));
  if (!options.weight.defined()) return {};
  return kernels::converted(options.weight, wide.dtype).to(wide.device);
}

/// A mean is over the rows' weights, and zero if there are none.
Variable reduced_by_weight(const Variable& losses, const Variable& weights, Reduction reduction) {
  if (reduction != Reduction::kMean) return reduced(losses, reduction);
  const Variable total_weight = sum(weights);
  return sum(losses) / where(eq(total_weight, 0), 1, total_weight);
}

}  // namespace

Variable cross_entropy(const Variable& logits, const Tensor& targets,
                       const CrossEntropyOptions& options) {
  if (is_narrow(logits.dtype())) return cross_entropy(widened(logits), targets, options);
  const Op op("cross_entropy");
  const Tensor class_weights =
      checked_class_weights("cross_entropy", logits, targets.shape(), /*soft=*/false, options);

  // The small tensors are copied, so that only the logits need watching for changes.
  const kernels::CrossEntropy loss{
      .logits = kernels::contiguous(logits.value()),
      .targets = kernels::clone(
          checked_id_list("cross_entropy", targets, logits.size(1), options.ignore_index)),
      .class_weights = class_weights.defined() ? kernels::clone(class_weights)
                                               : ones({logits.size(1)}, logits.options()),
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
  return reduced_by_weight(losses, row_weights, options.reduction);
}

Variable soft_cross_entropy(const Variable& logits, const Variable& probabilities,
                            const CrossEntropyOptions& options) {
  const char* op = "cross_entropy";
  const Tensor class_weights =
      checked_class_weights(op, logits, probabilities.shape(), /*soft=*/true, options);
  require(options.ignore_index < 0, "{}: probabilities have no index to ignore", op);
  Variable shares = checked_targets(op, logits, probabilities);
  if (const double smoothing = options.label_smoothing; smoothing > 0)
    shares = shares * (1 - smoothing) + smoothing / static_cast<double>(logits.size(1));
  if (options.weight.defined()) shares = std::move(shares) * class_weights;
  return reduced(-sum(log_softmax(logits) * shares, {1}), options.reduction);
}

Variable nll_loss(const Variable& log_probabilities, const Tensor& targets,
                  const CrossEntropyOptions& options) {
  require(options.label_smoothing == 0, "nll_loss: has no label smoothing");
  const Tensor class_weights = checked_class_weights("nll_loss", log_probabilities, targets.shape(),
                                                     /*soft=*/false, options);
  const Tensor given =
      checked_id_list("nll_loss", targets, log_probabilities.size(1), options.ignore_index);
  const Tensor classes = Tensor::empty({given.numel(), 1}, given.options());
  const Tensor counts = Tensor::empty(given.shape(), {.dtype = DType::kBool});
  const std::span ids(given.data<int64_t>(), given.numel());
  const auto is_counted = [&](int64_t id) { return id != options.ignore_index; };
  std::ranges::transform(ids, counts.mutable_data<bool>(), is_counted);
  std::ranges::transform(ids, classes.mutable_data<int64_t>(),
                         [&](int64_t id) { return is_counted(id) ? id : 0; });

  // An ignored row may hold -inf, so it is not multiplied by zero.
  Variable losses = where(counts, -squeeze(gather(log_probabilities, 1, classes), 1), 0);
  if (class_weights.defined()) {
    const Variable weights = index_select(class_weights, 0, classes.view(given.shape())) * counts;
    return reduced_by_weight(std::move(losses) * weights, weights, options.reduction);
  }
  if (options.reduction != Reduction::kMean) return reduced(losses, options.reduction);
  return sum(losses) / std::max<int64_t>(std::ranges::count_if(ids, is_counted), 1);
}

Variable kl_div(const Variable& log_probabilities, const Variable& targets,
                const KlDivergenceOptions& options) {
  const Variable y = checked_targets("kl_div", log_probabilities, targets);
  if (options.log_target) return reduced((y - log_probabilities) * exp(y), options.reduction);
  // A class that the target rules out adds nothing, even if it is -inf in the input.
  const Variable impossible = eq(y, 0);
  const Variable log_ratios = log(y + impossible) - log_probabilities;
  return reduced(where(impossible, 0, log_ratios) * y, options.reduction);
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
  return reduced(square(predictions - checked_targets("mse_loss", predictions, targets)),
                 reduction);
}

Variable l1_loss(const Variable& predictions, const Variable& targets, Reduction reduction) {
  return reduced(abs(predictions - checked_targets("l1_loss", predictions, targets)), reduction);
}

}  // namespace tapegrad
