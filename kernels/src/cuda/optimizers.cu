#include "cuda/cuda_backend.h"
#include "cuda/threads.h"

namespace tapegrad::kernels::cuda {
namespace {

struct Elements {
  int64_t count;
  int64_t width;
  float* values;
  const float* grads;
  const float* grad_scale;
  const int64_t* rows;  // Null for a dense gradient.
  const int64_t* grad_rows;
};

/// `rule(position, value, gradient)` updates its own state, and returns the new value.
template <class Rule>
__global__ void update_elements(const Elements all, const Rule rule) {
  int64_t position = thread_index();
  if (position >= all.count) return;
  int64_t source = position;
  if (all.rows != nullptr) {
    const int64_t row = position / all.width;
    const int64_t column = position % all.width;
    position = all.rows[row] * all.width + column;
    source = all.grad_rows[row] * all.width + column;
  }
  const float scale = all.grad_scale != nullptr ? *all.grad_scale : 1;
  all.values[position] =
      rule(position, all.values[position], source < 0 ? 0 : all.grads[source] * scale);
}

template <class Rule>
void apply(Call& call, const Rule& rule, const Update& update) {
  const bool sparse = update.rows.defined();
  const int64_t width = sparse ? update.value.size(1) : 1;
  const Elements all{.count = sparse ? update.rows.numel() * width : update.value.numel(),
                     .width = width,
                     .values = call.out(update.value),
                     .grads = call.in(update.grad),
                     .grad_scale = call.in(update.grad_scale),
                     .rows = call.indices(update.rows),
                     .grad_rows = call.indices(update.grad_rows)};
  call.launch(all.count, update_elements<Rule>, all, rule);
}

struct SgdRule {
  float rate;
  float momentum;
  float decay;
  bool nesterov;
  float* velocities;

  __device__ float operator()(int64_t i, float value, float grad) const {
    grad += decay * value;
    if (velocities != nullptr) {
      velocities[i] = momentum * velocities[i] + grad;
      grad = nesterov ? grad + momentum * velocities[i] : velocities[i];
    }
    return value - rate * grad;
  }
};

struct AdamWRule {
  float beta1;
  float beta2;
  float gain1;
  float gain2;
  float shrink;
  float rate;
  float unbias;
  float epsilon;
  float* firsts;
  float* seconds;

  __device__ float operator()(int64_t i, float value, float grad) const {
    const float first = firsts[i] = beta1 * firsts[i] + gain1 * grad;
    const float second = seconds[i] = beta2 * seconds[i] + gain2 * grad * grad;
    return value * shrink - rate * (first / (sqrtf(second) * unbias + epsilon));
  }
};

}  // namespace

void CudaBackend::sgd(const SgdStep& step, const Update& update) const {
  Call call(update.value.device());
  const SgdRule rule{.rate = static_cast<float>(step.learning_rate),
                     .momentum = static_cast<float>(step.momentum),
                     .decay = static_cast<float>(step.weight_decay),
                     .nesterov = step.nesterov,
                     .velocities = call.out(step.velocity)};
  apply(call, rule, update);
}

void CudaBackend::adamw(const AdamWStep& step, const Update& update) const {
  Call call(update.value.device());
  const auto steps = static_cast<double>(step.step);
  const AdamWRule rule{
      .beta1 = static_cast<float>(step.beta1),
      .beta2 = static_cast<float>(step.beta2),
      .gain1 = static_cast<float>(1 - step.beta1),
      .gain2 = static_cast<float>(1 - step.beta2),
      .shrink = static_cast<float>(1 - step.learning_rate * step.weight_decay),
      .rate = static_cast<float>(step.learning_rate / (1 - std::pow(step.beta1, steps))),
      .unbias = static_cast<float>(1 / std::sqrt(1 - std::pow(step.beta2, steps))),
      .epsilon = static_cast<float>(step.epsilon),
      .firsts = call.out(step.first_moment),
      .seconds = call.out(step.second_moment)};
  apply(call, rule, update);
}

}  // namespace tapegrad::kernels::cuda
