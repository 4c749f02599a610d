#include "cuda/cuda_backend.h"
#include "cuda/threads.h"

namespace tapegrad::kernels::cuda {
namespace {

struct Rotary {
  Floats x;
  int64_t token_stride;
  int64_t head_stride;
  int64_t heads;
  int64_t half;
  int64_t pairs;
  const float* angles;
  float sign;
};

/// A thread turns one pair.
__global__ void rotate_pairs(const Rotary all, Floats out) {
  if (thread_index() >= all.pairs) return;
  const int64_t i = thread_index() % all.half;
  const int64_t row = thread_index() / all.half;
  const int64_t token = row / all.heads;
  const int64_t from = token * all.token_stride + row % all.heads * all.head_stride + i;
  const float cosine = all.angles[2 * token * all.half + i];
  const float sine = all.angles[(2 * token + 1) * all.half + i] * all.sign;
  const float a = all.x[from];
  const float b = all.x[from + all.half];
  out.set(2 * row * all.half + i, a * cosine - b * sine);
  out.set((2 * row + 1) * all.half + i, b * cosine + a * sine);
}

}  // namespace

void CudaBackend::rotate(Rotation rotation, const Tensor& x, const Tensor& angles,
                         const Tensor& out) const {
  const Call call(out.device());
  const Rotary all{.x = call.in_floats(x),
                   .token_stride = x.stride(0),
                   .head_stride = x.stride(1),
                   .heads = x.size(1),
                   .half = x.size(2) / 2,
                   .pairs = x.numel() / 2,
                   .angles = call.in(angles),
                   .sign = rotation == Rotation::kForward ? 1.0F : -1.0F};
  call.launch(all.pairs, rotate_pairs, all, call.out_floats(out));
}

}  // namespace tapegrad::kernels::cuda
