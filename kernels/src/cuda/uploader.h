#pragma once

#include <array>

#include "cuda/device_arena.h"
#include "cuda/stream.h"

namespace tapegrad::kernels::cuda {

/// Copies to one GPU, through pinned memory and on a stream of their own.
///
/// A block from the arena may still be in use by kernels that are queued, so a copy into it has to
/// wait for them. A step's small inputs land in an inbox instead, whose blocks are taken back only
/// once it is full. So they are there before the kernels that need them are due.
class Uploader {
 public:
  Uploader(Device gpu, Stream& copies, Stream& compute, DeviceArena& arena);

  /// Returns a new block, which later work on the compute stream can read. `source` is free on
  /// return. The CPU waits only when both pinned buffers are in use.
  std::byte* upload(const std::byte* source, int64_t bytes);
  /// False for a block that is not the inbox's.
  bool take_back(std::byte* block, int64_t bytes);

 private:
  /// Uploads fill one of these while the GPU may still be reading the other.
  struct PinnedBuffer {
    std::byte* data = nullptr;
    Event read;
  };

  std::byte* find_block(int64_t bytes);
  void send(const std::byte* source, std::byte* destination, int64_t bytes);

  Stream& copies_;
  Stream& compute_;
  DeviceArena& arena_;

  std::mutex mutex_;
  std::byte* inbox_ = nullptr;
  FreeList free_;
  FreeList::Blocks released_;
  std::array<PinnedBuffer, 2> pinned_;
  int64_t pinned_used_ = 0;  // Of the first.
};

}  // namespace tapegrad::kernels::cuda
