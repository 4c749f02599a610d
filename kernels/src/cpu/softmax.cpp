#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

void softmax_row(Softmax form, const float* x, int64_t width, float* out) {
  const Exponentials row = exponentiate(x, width, out);
  if (form == Softmax::kPlain) {
    const Floats normalizer = splat(row.normalizer());
    for_each_vector(width, [&](Lanes at) HWY_ATTR { at.store(at.load(out) * normalizer, out); });
    return;
  }
  // Subtracting the peak first keeps the digits of log(sum) when the inputs are large.
  const Floats log_sum = splat(row.sum == 0 ? 0 : std::log(row.sum));
  for_each_vector(
      width, [&](Lanes at) HWY_ATTR { at.store(at.load(x) - splat(row.peak) - log_sum, out); });
}

void softmax_backward_row(Softmax form, const float* y, const float* grad, int64_t width,
                          float* out) {
  if (form == Softmax::kPlain) {
    const Floats mean =
        splat(sum_over(width, [&](Lanes at) HWY_ATTR { return at.load(y) * at.load(grad); }));
    for_each_vector(width,
                    [&](Lanes at) HWY_ATTR { at.store(at.load(y) * (at.load(grad) - mean), out); });
    return;
  }
  const Floats total = splat(sum_over(width, [&](Lanes at) HWY_ATTR { return at.load(grad); }));
  for_each_vector(width, [&](Lanes at) HWY_ATTR {
    at.store(hn::NegMulAdd(exp(at.load(y)), total, at.load(grad)), out);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(softmax_row);
HWY_EXPORT(softmax_backward_row);

void CpuBackend::softmax(Softmax form, const Tensor& x, const Tensor& out) const {
  const int64_t width = x.size(1);
  const auto* values = x.data<float>();
  auto* results = out.mutable_data<float>();
  for_each_row(x, [&](int64_t row) {
    HWY_DYNAMIC_DISPATCH(softmax_row)(form, values + row * width, width, results + row * width);
  });
}

void CpuBackend::softmax_backward(Softmax form, const Tensor& output, const Tensor& grad,
                                  const Tensor& out) const {
  const int64_t width = output.size(1);
  const auto* y = output.data<float>();
  const auto* grads = grad.data<float>();
  auto* results = out.mutable_data<float>();
  for_each_row(output, [&](int64_t row) {
    const auto kernel = HWY_DYNAMIC_DISPATCH(softmax_backward_row);
    kernel(form, y + row * width, grads + row * width, width, results + row * width);
  });
}

}  // namespace tapegrad::kernels
#endif
