#pragma once

#include <mutex>

#include "tapegrad/core/free_list.h"

namespace tapegrad::kernels::cuda {

/// Best fit over large chunks of one GPU's memory, so that a steady step never calls cudaMalloc,
/// which would wait for the GPU.
class DeviceArena {
 public:
  explicit DeviceArena(int index) : index_(index) {}

  /// Aligned, and with a spare unit, which is ASan's red zone when the kernels are emulated.
  static int64_t block_size(int64_t bytes);

  std::byte* allocate(int64_t bytes);
  void release(std::byte* block, int64_t bytes);

 private:
  bool try_to_grow(int64_t bytes);
  void free_idle_chunks();

  int index_;
  std::mutex mutex_;
  FreeList::Blocks chunks_;
  FreeList free_;
};

}  // namespace tapegrad::kernels::cuda
