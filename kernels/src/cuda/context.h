#pragma once

#include "cuda/device_arena.h"
#include "cuda/stream.h"
#include "cuda/uploader.h"

namespace tapegrad::kernels::cuda {

/// One GPU's streams and memory. It is made on first use and never destroyed, since tensors may
/// outlive the CUDA runtime's own teardown.
class Context {
 public:
  static constexpr int kMaxDevices = 64;
  static Context& of(Device gpu);
  /// Of every GPU that has been used.
  static void report_all_work();

  /// All but uploads and sums with other processes run here, in order.
  Stream& compute() { return compute_; }
  Stream& sums() { return sums_; }

  std::byte* allocate(int64_t bytes) { return arena_.allocate(bytes); }
  void release(std::byte* block, int64_t bytes);

  /// These two return a new block.
  std::byte* upload(const std::byte* source, int64_t bytes);
  std::byte* copy_from(Context& other, const std::byte* source, int64_t bytes);
  void download(const std::byte* source, std::byte* destination, int64_t bytes);

 private:
  explicit Context(Device gpu);

  Device gpu_;
  Stream compute_;
  Stream copies_;
  Stream sums_;
  DeviceArena arena_;
  Uploader uploader_;
};

}  // namespace tapegrad::kernels::cuda
