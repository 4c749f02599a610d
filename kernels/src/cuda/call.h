#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "cuda/floats.h"
#include "cuda/status.h"
#include "tapegrad/core/rounding.h"
#include "tapegrad/core/tensor.h"

namespace tapegrad::kernels::cuda {

class Context;

constexpr int kWarp = 32;
constexpr int kBlockWarps = 4;
constexpr int kBlockThreads = kBlockWarps * kWarp;

/// Elements of any dtype.
struct Array {
  void* data;
  DType dtype;
};

/// One call to the backend: it finds its operands on a GPU, and queues work there.
class Call {
 public:
  explicit Call(Device gpu);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // An operand's first element, or null for an undefined one. Each throws for another device's, and
  // for a dtype that its result cannot point to.

  Array in_any(const Tensor& x) const;
  Array out_any(const Tensor& x) const;
  Floats in_floats(const Tensor& x) const { return as_floats(in_any(x)); }
  Floats out_floats(const Tensor& x) const { return as_floats(out_any(x)); }
  const float* in(const Tensor& x) const { return as_float32(in_any(x)); }
  float* out(const Tensor& x) const { return as_float32(out_any(x)); }

  /// Uploads them, unless that was done since they were last written.
  const int64_t* indices(const Tensor& x);
  /// A copy on the GPU, for this call.
  template <class T>
  const T* upload(const std::vector<T>& table) {
    return static_cast<const T*>(upload(table.data(), std::ssize(table) * sizeof(T)));
  }
  template <class T>
  const T* upload(const T& value) {
    return static_cast<const T*>(upload(&value, sizeof(T)));
  }
  /// Memory for this call, aligned to 256 bytes.
  void* scratch(int64_t bytes);
  /// Zeros, which a kernel has to leave as it finds them.
  unsigned* counters(int64_t count);

  /// For a library's kernels. See Queue::submit.
  void submit(std::function<void(cudaStream_t)> launch) const;

  /// On at least `threads` threads, in whole blocks.
  template <class... Parameters, class... Arguments>
  void launch(int64_t threads, void (*kernel)(Parameters...), Arguments... arguments) const {
    if (threads == 0) return;
    submit([=, blocks = count_blocks(threads)](cudaStream_t stream) {
      cudaLaunchConfig_t config{};
      config.gridDim = blocks;
      config.blockDim = kBlockThreads;
      config.stream = stream;
      check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
    });
  }

 private:
  static Floats as_floats(Array array);
  static float* as_float32(Array array);
  static unsigned count_blocks(int64_t threads);
  const void* upload(const void* data, int64_t bytes);

  Device gpu_;
  Context& context_;
  std::vector<std::shared_ptr<Storage>> kept_;
  std::vector<std::span<std::byte>> uploaded_;
};

}  // namespace tapegrad::kernels::cuda
