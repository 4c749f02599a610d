#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/cross_entropy.cpp"
#include <hwy/foreach_target.h>

#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// One row's loss is the sum over classes of `share * weight * -log(probability)`, where every
/// class has the share `spread` and the target has `focus` on top.
struct SoftTarget {
  SoftTarget(const CrossEntropy& loss, int64_t row)
      : classes(loss.logits.size(1)),
        logits(loss.logits.data<float>() + row * classes),
        weights(loss.class_weights.data<float>()),
        target(loss.targets.data<int64_t>()[row]),
        focus(static_cast<float>(1 - loss.label_smoothing)),
        spread(static_cast<float>(loss.label_smoothing / static_cast<double>(classes))) {}

  int64_t classes;
  const float* logits;
  const float* weights;
  int64_t target;
  float focus;
  float spread;
};

float loss_of_row(const CrossEntropy& loss, int64_t index, float* scratch) {
  const SoftTarget row(loss, index);
  const Exponentials total = exponentiate(row.logits, row.classes, scratch);
  const float log_sum = std::log(total.sum);

  const float focused = row.weights[row.target] * (total.peak - row.logits[row.target] + log_sum);
  if (row.spread == 0) return focused;  // Other classes may have logits of -inf.
  return row.focus * focused +
         row.spread * sum_over(row.classes, [&](Lanes at) HWY_ATTR {
           return at.load(row.weights) * (splat(total.peak) - at.load(row.logits) + splat(log_sum));
         });
}

void gradient_of_row(const CrossEntropy& loss, int64_t index, float grad, float* out) {
  const SoftTarget row(loss, index);
  const float focused = grad * row.focus * row.weights[row.target];
  const float spread = grad * row.spread;
  const float mass = focused + spread * sum_over(row.classes, [&](Lanes at) HWY_ATTR {
                                 return at.load(row.weights);
                               });

  const Floats scale = splat(mass * exponentiate(row.logits, row.classes, out).normalizer());
  for_each_vector(row.classes, [&](Lanes at) HWY_ATTR {
    at.store(hn::NegMulAdd(splat(spread), at.load(row.weights), at.load(out) * scale), out);
  });
  out[row.target] -= focused;
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(loss_of_row);
HWY_EXPORT(gradient_of_row);

void CpuBackend::cross_entropy(const CrossEntropy& loss, const Tensor& losses,
                               const Tensor& weights) const {
  auto* row_losses = losses.mutable_data<float>();
  auto* row_weights = weights.mutable_data<float>();
  const int64_t classes = loss.logits.size(1);
  for_each_task(losses.numel(), rows_per_task(classes), classes, [&](int64_t row, float* scratch) {
    const int64_t target = loss.targets.data<int64_t>()[row];
    const bool ignored = target == loss.ignore_index;
    row_losses[row] = ignored ? 0 : HWY_DYNAMIC_DISPATCH(loss_of_row)(loss, row, scratch);
    row_weights[row] = ignored ? 0 : loss.class_weights.data<float>()[target];
  });
}

void CpuBackend::cross_entropy_backward(const CrossEntropy& loss, const Tensor& grad_losses,
                                        const Tensor& out) const {
  const int64_t classes = out.size(1);
  auto* results = out.mutable_data<float>();
  for_each_row(out, [&](int64_t row) {
    float* result = results + row * classes;
    if (loss.targets.data<int64_t>()[row] == loss.ignore_index) {
      std::fill_n(result, classes, 0.0F);
    } else {
      HWY_DYNAMIC_DISPATCH(gradient_of_row)(loss, row, grad_losses.data<float>()[row], result);
    }
  });
}

}  // namespace tapegrad::kernels
#endif
