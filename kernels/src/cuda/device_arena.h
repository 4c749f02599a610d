#pragma once

#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "tapegrad/core/free_list.h"

namespace tapegrad::kernels::cuda {

/// Best fit over large chunks of one GPU's memory, so that a steady step never calls cudaMalloc,
/// which would wait for the GPU.
class DeviceArena {
 public:
  explicit DeviceArena(int index);

  /// A multiple of 256. A block may be released in parts of such sizes.
  static int64_t block_size(int64_t bytes);

  /// Null if the GPU has no room for another chunk.
  std::byte* try_to_allocate(int64_t bytes);
  /// If need be it frees idle chunks, so no launch may be held back.
  std::byte* allocate(int64_t bytes);
  /// A small block is set aside for the next request of its size, which the next step will make.
  void release(std::byte* block, int64_t bytes);
  /// For a part that will not be asked for again. Neighbours are best released in order.
  void release_part(std::byte* part, int64_t bytes);

 private:
  std::byte* try_to_malloc(int64_t bytes) const;
  bool try_to_grow(int64_t bytes);
  void merge_set_aside();
  void merge_last_parts();
  void free_idle_chunks();

  int index_;
  bool separates_;  // Each block then has its own allocation.
  std::mutex mutex_;
  FreeList::Blocks chunks_;
  FreeList free_;
  // These two are free as well, and join `free_` when that has no room.
  std::unordered_map<int64_t, std::vector<std::byte*>> set_aside_;
  std::span<std::byte> last_parts_;
};

}  // namespace tapegrad::kernels::cuda
