#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "cuda/status.h"
#include "tapegrad/core/tensor.h"

namespace tapegrad::kernels::cuda {

constexpr int kWarp = 32;
constexpr int kBlockWarps = 4;

/// Elements of any dtype.
struct Array {
  void* data;
  DType dtype;
};

/// One call to the backend: it finds its operands on a GPU, and queues kernels there.
class Call {
 public:
  explicit Call(Device gpu);

  // An operand's first element, or null for an undefined one. Each throws for another device's.

  Array in_any(const Tensor& x) const;
  Array out_any(const Tensor& x) const;
  const float* in(const Tensor& x) const { return as_floats(in_any(x)); }
  float* out(const Tensor& x) const { return as_floats(out_any(x)); }
  /// Uploads them, unless they are there.
  const int64_t* indices(const Tensor& x);

  cudaStream_t stream() const { return stream_; }

  /// On at least `threads` threads, in whole blocks.
  template <class... Parameters, class... Arguments>
  void launch(int64_t threads, void (*kernel)(Parameters...), Arguments... arguments) const {
    if (threads == 0) return;
    constexpr int kThreads = kBlockWarps * kWarp;
    cudaLaunchConfig_t config{};
    config.gridDim = static_cast<unsigned>((threads + kThreads - 1) / kThreads);
    config.blockDim = kThreads;
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
  }

 private:
  static float* as_floats(Array array);

  Device gpu_;
  DeviceScope scope_;
  cudaStream_t stream_;
  std::vector<Tensor> uploads_;
};

}  // namespace tapegrad::kernels::cuda
