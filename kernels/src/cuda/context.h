#pragma once

#include "cuda/queue.h"
#include "tapegrad/core/tensor.h"

namespace tapegrad::kernels::cuda {

/// One GPU's streams and memory. It is made on first use and never destroyed, since tensors may
/// outlive the CUDA runtime's own teardown.
class Context {
 public:
  static constexpr int kMaxDevices = 64;
  static Context& of(Device gpu);
  /// Of every GPU that has been used.
  static void report_all_work();

  /// All but sums with other processes run here, in order.
  Queue& compute() { return compute_; }
  Stream& sums() { return sums_; }

  DeviceArena& arena() { return arena_; }

  std::byte* allocate(int64_t bytes);

  /// At least `count` zeros of 32 bits, which all kernels share.
  std::shared_ptr<Storage> counters(int64_t count);

  /// Returns a new block.
  std::byte* copy_from(Context& other, const std::byte* source, int64_t bytes);
  void download(const std::byte* source, std::byte* destination, int64_t bytes);

 private:
  explicit Context(Device gpu);

  Device gpu_;
  DeviceArena arena_;
  Queue compute_;
  Stream sums_;
  std::mutex counters_mutex_;
  Tensor counters_;
};

}  // namespace tapegrad::kernels::cuda
