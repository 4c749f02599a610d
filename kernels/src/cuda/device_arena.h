#pragma once

#include <mutex>

#include "tapegrad/core/free_list.h"

namespace tapegrad::kernels::cuda {

/// Best fit over large chunks of one GPU's memory, so that a steady step never calls cudaMalloc,
/// which would wait for the GPU.
class DeviceArena {
 public:
  explicit DeviceArena(int index) : index_(index) {}

  /// A multiple of 256. A block may be released in parts of such sizes.
  static int64_t block_size(int64_t bytes);

  /// Null if the GPU has no room for another chunk.
  std::byte* try_to_allocate(int64_t bytes);
  /// If need be it frees idle chunks, so no launch may be held back.
  std::byte* allocate(int64_t bytes);
  void release(std::byte* block, int64_t bytes);

 private:
  std::byte* try_to_malloc(int64_t bytes) const;
  bool try_to_grow(int64_t bytes);
  void free_idle_chunks();

  int index_;
  std::mutex mutex_;
  FreeList::Blocks chunks_;
  FreeList free_;
};

}  // namespace tapegrad::kernels::cuda
