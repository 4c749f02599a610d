#pragma once

#include <array>
#include <exception>
#include <functional>

#include "cuda/device_arena.h"
#include "cuda/stream.h"

namespace tapegrad::kernels::cuda {

/// The way to a GPU's compute stream.
///
/// A step has a hundred small inputs: ids, tables and seeds. They are laid side by side, and go up
/// in one copy. Until it is sent, the launches that follow them are held back, in order. That is
/// for a part of a step at most, while the GPU works on the part before.
class Queue {
 public:
  using Launch = std::function<void(cudaStream_t)>;

  Queue(Device gpu, DeviceArena& arena);

  /// Returns a new block of the arena, which later launches can read. `source` is free on return.
  std::byte* upload(const std::byte* source, int64_t bytes);
  /// `launch` may be called later, so it has to hold its arguments by value.
  void submit(Launch launch);

  /// Sends all that is held.
  void send();
  /// The same, for a caller that goes on to use the stream itself.
  Stream& stream() {
    send();
    return stream_;
  }
  /// For a GPU that is full: the arena can free a chunk only when no launch is held.
  std::byte* allocate_after_sending(int64_t bytes);

 private:
  /// Uploads fill one of these while the GPU may still be reading the other.
  struct PinnedBuffer {
    std::byte* data = nullptr;
    Event read;
  };

  void drain();
  /// Pinned memory for the next copy.
  std::byte* stage(int64_t bytes);
  void send_staged(std::byte* destination, int64_t bytes);

  DeviceArena& arena_;
  Stream stream_;
  std::mutex mutex_;
  std::array<PinnedBuffer, 2> pinned_;
  int64_t pinned_used_ = 0;  // Of the first.

  // The uploads that have not been sent: where they go, and where they wait.
  std::byte* bundle_ = nullptr;
  std::byte* staged_ = nullptr;
  int64_t bundle_used_ = 0;
  std::vector<Launch> held_;
  /// Work was lost, so nothing that this GPU computes can be trusted any more.
  std::exception_ptr failure_;
};

}  // namespace tapegrad::kernels::cuda
