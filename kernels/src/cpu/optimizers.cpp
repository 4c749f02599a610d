#include <limits>

#include "adamw_factors.h"
#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/tensor_math.h"

#define HWY_TARGET_INCLUDE "cpu/optimizers.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// Calls `body(Lanes, gradient)`, in parallel, on each vector of the parameter that is to change.
template <class Body>
HWY_INLINE void for_each_gradient(const Update& update, const Body& body) {
  const float scale = update.grad.scale.defined() ? *update.grad.scale.data<float>() : 1;
  const auto* grads = update.grad.values.data<float>();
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
  const std::span ids(update.grad_rows.data<int64_t>(), update.grad_rows.numel());
  parallel_for(update.rows.numel(), rows_per_task(width), [&](int64_t begin, int64_t end) HWY_ATTR {
    int64_t next = std::ranges::lower_bound(ids, rows[begin]) - ids.begin();
    for (int64_t i = begin; i < end; ++i) {
      const bool has_grad = next < std::ssize(ids) && ids[next] == rows[i];
      sweep(rows[i] * width, width, has_grad ? grads + next++ * width : nullptr);
    }
  });
}

/// The state of a row that gets no gradient decays for ever, and would get stuck on the smallest
/// denormal, where arithmetic is many times slower.
HWY_INLINE Floats flush_denormals(Floats x) {
  return hn::IfThenZeroElse(hn::Abs(x) < splat(std::numeric_limits<float>::min()), x);
}

void sgd_update(const Sgd& rule, const Update& update) {
  const auto rate = static_cast<float>(update.learning_rate);
  const auto momentum = static_cast<float>(rule.momentum);
  const auto decay = static_cast<float>(update.weight_decay);
  const bool nesterov = rule.nesterov;
  auto* values = update.value.mutable_data<float>();
  float* velocities = rule.momentum > 0 ? update.moments[0].mutable_data<float>() : nullptr;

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

void adamw_update(const AdamW& rule, const Update& update) {
  const AdamWFactors f = factors_of(rule, update);
  auto* values = update.value.mutable_data<float>();
  auto* firsts = update.moments[0].mutable_data<float>();
  auto* seconds = update.moments[1].mutable_data<float>();

  for_each_gradient(update, [=](Lanes at, Floats grad) HWY_ATTR {
    const Floats value = at.load(values);
    grad = hn::MulAdd(splat(f.penalty), value, grad);
    const Floats first =
        flush_denormals(hn::MulAdd(splat(f.beta1), at.load(firsts), splat(f.gain1) * grad));
    const Floats second =
        flush_denormals(hn::MulAdd(splat(f.beta2), at.load(seconds), splat(f.gain2) * grad * grad));
    at.store(first, firsts);
    at.store(second, seconds);
    const Floats direction =
        first / hn::MulAdd(hn::Sqrt(second), splat(f.unbias), splat(f.epsilon));
    at.store(hn::NegMulAdd(splat(f.rate), direction, value * splat(f.shrink)), values);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(sgd_update);
HWY_EXPORT(adamw_update);

void CpuBackend::squared_norm(std::span<const Scaled> tensors, const Tensor& out) const {
  double total = 0;
  for (const Scaled& x : tensors) {
    const double scale = x.scale.defined() ? x.scale.item() : 1;
    total += scale * scale * kernels::reduce(Reduction::kSumOfSquares, x.values).item();
  }
  *out.mutable_data<double>() = total;
}

void CpuBackend::sgd(const Sgd& rule, std::span<const Update> updates) const {
  for (const Update& update : updates) HWY_DYNAMIC_DISPATCH(sgd_update)(rule, update);
}

void CpuBackend::adamw(const AdamW& rule, std::span<const Update> updates) const {
  for (const Update& update : updates) HWY_DYNAMIC_DISPATCH(adamw_update)(rule, update);
}

}  // namespace tapegrad::kernels
#endif
