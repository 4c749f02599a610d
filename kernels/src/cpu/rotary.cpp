#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"

#define HWY_TARGET_INCLUDE "cpu/rotary.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

void rotate_token(Rotation rotation, const Tensor& x, const Tensor& angles, int64_t token,
                  float* out) {
  const int64_t half = x.size(2) / 2;
  const int64_t head_stride = x.stride(1);
  const float* cosines = angles.data<float>() + token * 2 * half;
  const float* head = x.data<float>() + token * x.stride(0);
  const Floats sign = splat(rotation == Rotation::kForward ? 1 : -1);
  for (int64_t left = x.size(1); left > 0; --left, head += head_stride, out += 2 * half) {
    for_each_vector(half, [&](Lanes at) HWY_ATTR {
      const Floats cosine = at.load(cosines);
      const Floats sine = at.load(cosines + half) * sign;
      const Floats a = at.load(head);
      const Floats b = at.load(head + half);
      at.store(hn::NegMulAdd(b, sine, a * cosine), out);
      at.store(hn::MulAdd(a, sine, b * cosine), out + half);
    });
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(rotate_token);

void CpuBackend::rotate(Rotation rotation, const Tensor& x, const Tensor& angles,
                        const Tensor& out) const {
  const int64_t width = x.size(1) * x.size(2);
  auto* results = out.mutable_data<float>();
  for_each_row(out.view({x.size(0), width}), [&](int64_t token) {
    HWY_DYNAMIC_DISPATCH(rotate_token)(rotation, x, angles, token, results + token * width);
  });
}

}  // namespace tapegrad::kernels
#endif
