#include <cmath>

#include "reference/reference_backend.h"

namespace tapegrad::kernels {
namespace {

double scale_of(const Scaled& x) { return x.scale.defined() ? x.scale.item() : 1; }

/// Calls `visit(position, gradient)` for each element of the parameter that is to change.
template <class Visit>
void for_each_element(const Update& update, const Visit& visit) {
  const double scale = scale_of(update.grad);
  const auto* grad = update.grad.values.data<double>();
  if (!update.rows.defined()) {
    for (int64_t i = 0; i < update.value.numel(); ++i) visit(i, grad[i] * scale);
    return;
  }
  const int64_t width = update.value.size(1);
  const std::span ids(update.grad_rows.data<int64_t>(), update.grad_rows.numel());
  for (int64_t i = 0; i < update.rows.numel(); ++i) {
    const int64_t row = update.rows.data<int64_t>()[i];
    const auto found = std::ranges::find(ids, row);
    const int64_t source = found == ids.end() ? -1 : found - ids.begin();
    for (int64_t j = 0; j < width; ++j) {
      visit(row * width + j, source < 0 ? 0 : grad[source * width + j] * scale);
    }
  }
}

}  // namespace

void ReferenceBackend::squared_norm(std::span<const Scaled> tensors, const Tensor& out) const {
  double total = 0;
  for (const Scaled& x : tensors) {
    const double scale = scale_of(x);
    for (const double value : x.values.to_vector<double>()) total += std::pow(value * scale, 2);
  }
  *out.mutable_data<double>() = total;
}

void ReferenceBackend::sgd(const Sgd& rule, std::span<const Update> updates) const {
  for (const Update& update : updates) {
    auto* value = update.value.mutable_data<double>();
    double* velocity = rule.momentum > 0 ? update.moments[0].mutable_data<double>() : nullptr;
    for_each_element(update, [&](int64_t i, double grad) {
      grad += update.weight_decay * value[i];
      if (velocity != nullptr) {
        velocity[i] = rule.momentum * velocity[i] + grad;
        grad = rule.nesterov ? grad + rule.momentum * velocity[i] : velocity[i];
      }
      value[i] -= update.learning_rate * grad;
    });
  }
}

void ReferenceBackend::adamw(const AdamW& rule, std::span<const Update> updates) const {
  for (const Update& update : updates) {
    auto* value = update.value.mutable_data<double>();
    auto* first = update.moments[0].mutable_data<double>();
    auto* second = update.moments[1].mutable_data<double>();
    for_each_element(update, [&](int64_t i, double grad) {
      const double decay = update.weight_decay * value[i];
      if (!rule.decoupled) grad += decay;
      first[i] = rule.beta1 * first[i] + (1 - rule.beta1) * grad;
      second[i] = rule.beta2 * second[i] + (1 - rule.beta2) * grad * grad;
      const double mean = first[i] / (1 - std::pow(rule.beta1, update.step));
      const double variance = second[i] / (1 - std::pow(rule.beta2, update.step));
      value[i] -= update.learning_rate *
                  (mean / (std::sqrt(variance) + rule.epsilon) + (rule.decoupled ? decay : 0));
    });
  }
}

}  // namespace tapegrad::kernels
