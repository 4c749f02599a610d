#include <cmath>

#include "reference/reference_backend.h"

namespace tapegrad::kernels {
namespace {

/// Calls `visit(position, gradient)` for each element of the parameter that is to change.
template <class Visit>
void for_each_element(const Update& update, const Visit& visit) {
  const double scale = update.grad_scale.defined() ? update.grad_scale.item() : 1;
  const auto* grad = update.grad.data<double>();
  if (!update.rows.defined()) {
    for (int64_t i = 0; i < update.value.numel(); ++i) visit(i, grad[i] * scale);
    return;
  }
  const int64_t width = update.value.size(1);
  for (int64_t i = 0; i < update.rows.numel(); ++i) {
    const int64_t row = update.rows.data<int64_t>()[i];
    const int64_t source = update.grad_rows.data<int64_t>()[i];
    for (int64_t j = 0; j < width; ++j) {
      visit(row * width + j, source < 0 ? 0 : grad[source * width + j] * scale);
    }
  }
}

}  // namespace

void ReferenceBackend::sgd(const SgdStep& step, const Update& update) const {
  auto* value = update.value.mutable_data<double>();
  double* velocity = step.velocity.defined() ? step.velocity.mutable_data<double>() : nullptr;
  for_each_element(update, [&](int64_t i, double grad) {
    grad += step.weight_decay * value[i];
    if (velocity != nullptr) {
      velocity[i] = step.momentum * velocity[i] + grad;
      grad = step.nesterov ? grad + step.momentum * velocity[i] : velocity[i];
    }
    value[i] -= step.learning_rate * grad;
  });
}

void ReferenceBackend::adamw(const AdamWStep& step, const Update& update) const {
  auto* value = update.value.mutable_data<double>();
  auto* first = step.first_moment.mutable_data<double>();
  auto* second = step.second_moment.mutable_data<double>();
  for_each_element(update, [&](int64_t i, double grad) {
    first[i] = step.beta1 * first[i] + (1 - step.beta1) * grad;
    second[i] = step.beta2 * second[i] + (1 - step.beta2) * grad * grad;
    const double mean = first[i] / (1 - std::pow(step.beta1, step.step));
    const double variance = second[i] / (1 - std::pow(step.beta2, step.step));
    value[i] -= step.learning_rate *
                (mean / (std::sqrt(variance) + step.epsilon) + step.weight_decay * value[i]);
  });
}

}  // namespace tapegrad::kernels
