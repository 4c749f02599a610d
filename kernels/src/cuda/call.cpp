#include "cuda/call.h"

#include "cuda/context.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {

Call::Call(Device gpu) : gpu_(gpu), context_(Context::of(gpu)) {}

Call::~Call() {
  for (const std::span<std::byte> part : uploaded_)
    context_.arena().release_part(part.data(), std::ssize(part));
}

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
  kept_.push_back(x.storage()->cached_copy({"uploaded", {gpu_.index(), x.offset(), x.extent()}},
                                           [&] { return x.to(gpu_).storage(); }));
  return reinterpret_cast<const int64_t*>(kept_.back()->data());
}

const void* Call::upload(const void* data, int64_t bytes) {
  if (bytes == 0) return nullptr;
  std::byte* const part = context_.compute().upload(static_cast<const std::byte*>(data), bytes);
  return uploaded_.emplace_back(part, bytes).data();
}

void* Call::scratch(int64_t bytes) {
  return kept_.emplace_back(std::make_shared<Storage>(bytes, gpu_))->mutable_data();
}

unsigned* Call::counters(int64_t count) {
  return reinterpret_cast<unsigned*>(kept_.emplace_back(context_.counters(count))->mutable_data());
}

void Call::submit(std::function<void(cudaStream_t)> launch) const {
  context_.compute().submit(std::move(launch));
}

Floats Call::as_floats(Array array) {
  if (array.dtype == DType::kBFloat16) return {array.data, true};
  return {as_float32(array), false};
}

float* Call::as_float32(Array array) {
  require(array.dtype == DType::kFloat32, "on a GPU this op takes float32, not {}", array.dtype);
  return static_cast<float*>(array.data);
}

unsigned Call::count_blocks(int64_t threads) {
  const int64_t blocks = divide_up(threads, kBlockThreads);
  require(blocks <= INT32_MAX, "an op needs {} threads, which is more than a GPU can start",
          threads);
  return static_cast<unsigned>(blocks);
}

}  // namespace tapegrad::kernels::cuda
