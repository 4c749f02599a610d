#pragma once

#include <array>
#include <mutex>

#include "cuda/device_arena.h"
#include "cuda/status.h"
#include "tapegrad/core/device.h"

namespace tapegrad::kernels::cuda {

/// One GPU's stream and memory. It is made on first use and never destroyed, since tensors may
/// outlive the CUDA runtime's own teardown.
class Context {
 public:
  static constexpr int kMostDevices = 64;
  static Context& of(Device gpu);

  cudaStream_t stream() const { return stream_; }
  DeviceArena& arena() { return arena_; }

  /// Goes through pinned memory, so `source` is free on return. It waits for the GPU only when both
  /// pinned buffers are in use.
  void upload(const std::byte* source, std::byte* destination, int64_t bytes);
  void download(const std::byte* source, std::byte* destination, int64_t bytes);
  void copy_from(Context& other, const std::byte* source, std::byte* destination, int64_t bytes);
  void synchronize();

 private:
  /// Uploads fill one of these while the GPU may still be reading the other.
  struct PinnedBuffer {
    std::byte* data = nullptr;
    cudaEvent_t read = nullptr;
  };

  explicit Context(int index);
  /// Holds our later work back until what `other` has been given so far is done.
  void wait_for(Context& other);

  int index_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t progress_ = nullptr;
  DeviceArena arena_;

  std::mutex upload_mutex_;
  std::array<PinnedBuffer, 2> pinned_;
  int64_t pinned_used_ = 0;  // Of the first.
};

}  // namespace tapegrad::kernels::cuda
