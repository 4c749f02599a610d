#include "cuda/call.h"

#include "cuda/context.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {

Call::Call(Device gpu) : gpu_(gpu), scope_(gpu.index()), stream_(Context::of(gpu).stream()) {}

Array Call::in_any(const Tensor& x) const {
  if (!x.defined()) return {nullptr, DType::kFloat32};
  require(x.device() == gpu_, "a tensor of {} is on {}, but the op runs on {}; move it with to()",
          x.shape(), x.device(), gpu_);
  return {const_cast<std::byte*>(x.storage()->data()) + x.offset() * size_of(x.dtype()), x.dtype()};
}

Array Call::out_any(const Tensor& x) const {
  if (x.defined()) x.storage()->count_write();
  return in_any(x);
}

const int64_t* Call::indices(const Tensor& x) {
  if (!x.defined()) return nullptr;
  return static_cast<const int64_t*>(in_any(uploads_.emplace_back(x.to(gpu_))).data);
}

float* Call::as_floats(Array array) {
  require(array.dtype == DType::kFloat32, "on a GPU this op takes float32, not {}", array.dtype);
  return static_cast<float*>(array.data);
}

}  // namespace tapegrad::kernels::cuda
