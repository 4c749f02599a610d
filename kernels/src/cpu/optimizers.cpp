#include <cmath>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/optimizers.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// Calls `body(Lanes, gradient)`, in parallel, on each vector of the parameter that is to change.
template <class Body>
HWY_INLINE void for_each_gradient(const Update& update, const Body& body) {
  const float scale = update.grad_scale.defined() ? *update.grad_scale.data<float>() : 1;
  const auto* grads = update.grad.data<float>();
  const auto sweep = [&](int64_t position, int64_t length, const float* grad) HWY_ATTR {
    // Local copies: the compiler cannot know that the stores leave the originals alone.
    const Body local = body;
    const Floats factor = splat(scale);
    for_each_vector(length, [&](Lanes at) HWY_ATTR {
      local(Lanes{position + at.index, at.count}, grad ? at.load(grad) * factor : splat(0));
    });
  };

  if (!update.rows.defined()) {
    parallel_for(update.value.numel(), kGrain, [&](int64_t begin, int64_t end) HWY_ATTR {
      sweep(begin, end - begin, grads + begin);
    });
    return;
  }
  const int64_t width = update.value.size(1);
  const auto* rows = update.rows.data<int64_t>();
  const auto* sources = update.grad_rows.data<int64_t>();
  parallel_for(update.rows.numel(), rows_per_task(width), [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t i = begin; i < end; ++i) {
      sweep(rows[i] * width, width, sources[i] < 0 ? nullptr : grads + sources[i] * width);
    }
  });
}

/// The state of a row that gets no gradient decays for ever, and would get stuck on the smallest
/// denormal, where arithmetic is many times slower.
HWY_INLINE Floats flush_denormals(Floats x) {
  return hn::IfThenZeroElse(hn::Abs(x) < splat(std::numeric_limits<float>::min()), x);
}

void sgd_update(const SgdStep& step, const Update& update) {
  const auto rate = static_cast<float>(step.learning_rate);
  const auto momentum = static_cast<float>(step.momentum);
  const auto decay = static_cast<float>(step.weight_decay);
  const bool nesterov = step.nesterov;
  auto* values = update.value.mutable_data<float>();
  float* velocities = step.velocity.defined() ? step.velocity.mutable_data<float>() : nullptr;

  for_each_gradient(update, [=](Lanes at, Floats grad) HWY_ATTR {
    const Floats value = at.load(values);
    grad = hn::MulAdd(splat(decay), value, grad);
    if (velocities != nullptr) {
      const Floats velocity =
          flush_denormals(hn::MulAdd(splat(momentum), at.load(velocities), grad));
      at.store(velocity, velocities);
      grad = nesterov ? hn::MulAdd(splat(momentum), velocity, grad) : velocity;
    }
    at.store(hn::NegMulAdd(splat(rate), grad, value), values);
  });
}

void adamw_update(const AdamWStep& step, const Update& update) {
  const auto beta1 = static_cast<float>(step.beta1);
  const auto beta2 = static_cast<float>(step.beta2);
  const auto gain1 = static_cast<float>(1 - step.beta1);
  const auto gain2 = static_cast<float>(1 - step.beta2);
  const auto shrink = static_cast<float>(1 - step.learning_rate * step.weight_decay);
  const auto rate = static_cast<float>(step.learning_rate / (1 - std::pow(step.beta1, step.step)));
  const auto unbias = static_cast<float>(1 / std::sqrt(1 - std::pow(step.beta2, step.step)));
  const auto epsilon = static_cast<float>(step.epsilon);
  auto* values = update.value.mutable_data<float>();
  auto* firsts = step.first_moment.mutable_data<float>();
  auto* seconds = step.second_moment.mutable_data<float>();

  for_each_gradient(update, [=](Lanes at, Floats grad) HWY_ATTR {
    const Floats first =
        flush_denormals(hn::MulAdd(splat(beta1), at.load(firsts), splat(gain1) * grad));
    const Floats second =
        flush_denormals(hn::MulAdd(splat(beta2), at.load(seconds), splat(gain2) * grad * grad));
    at.store(first, firsts);
    at.store(second, seconds);
    const Floats direction = first / hn::MulAdd(hn::Sqrt(second), splat(unbias), splat(epsilon));
    at.store(hn::NegMulAdd(splat(rate), direction, at.load(values) * splat(shrink)), values);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(sgd_update);
HWY_EXPORT(adamw_update);

void CpuBackend::sgd(const SgdStep& step, const Update& update) const {
  HWY_DYNAMIC_DISPATCH(sgd_update)(step, update);
}

void CpuBackend::adamw(const AdamWStep& step, const Update& update) const {
  HWY_DYNAMIC_DISPATCH(adamw_update)(step, update);
}

}  // namespace tapegrad::kernels
#endif
