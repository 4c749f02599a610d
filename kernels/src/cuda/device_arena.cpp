#include "cuda/device_arena.h"

#include <sanitizer/asan_interface.h>

#include "cuda/status.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/rounding.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kAlignment = 256;  // What cuBLASLt likes best.
constexpr int64_t kChunkBytes = int64_t{256} << 20;

}  // namespace

int64_t DeviceArena::block_size(int64_t bytes) { return round_up(bytes, kAlignment) + kAlignment; }

std::byte* DeviceArena::allocate(int64_t bytes) {
  const int64_t needed = block_size(bytes);
  const std::lock_guard lock(mutex_);
  if (!free_.has_room(needed) && !try_to_grow(std::max(needed, kChunkBytes))) {
    free_idle_chunks();
    require<OutOfMemoryError>(try_to_grow(needed),
                              "out of memory on cuda:{}: cannot add {} MiB; lower the batch size "
                              "or the sequence length",
                              index_, (needed >> 20) + 1);
  }
  std::byte* block = free_.take(needed);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return block;
}

void DeviceArena::release(std::byte* block, int64_t bytes) {
  ASAN_POISON_MEMORY_REGION(block, block_size(bytes));
  const std::lock_guard lock(mutex_);
  free_.add(block, block_size(bytes));
}

bool DeviceArena::try_to_grow(int64_t bytes) {
  const DeviceScope scope(index_);
  // The extra unit is never handed out, so that no block spans chunks that happen to be adjacent.
  void* chunk = nullptr;
  const cudaError_t status = cudaMalloc(&chunk, bytes + kAlignment);
  if (status == cudaErrorMemoryAllocation) return false;
  check(status, "allocate memory");
  ASAN_POISON_MEMORY_REGION(chunk, bytes + kAlignment);
  chunks_.emplace(static_cast<std::byte*>(chunk), bytes);
  free_.add(static_cast<std::byte*>(chunk), bytes);
  return true;
}

void DeviceArena::free_idle_chunks() {
  const DeviceScope scope(index_);
  check(cudaDeviceSynchronize(), "finish its work");
  for (const auto& [chunk, bytes] : FreeList::Blocks(chunks_)) {
    const auto block = free_.blocks().find(chunk);
    if (block == free_.blocks().end() || block->second != bytes) continue;
    free_.remove(chunk);
    chunks_.erase(chunk);
    ASAN_UNPOISON_MEMORY_REGION(chunk, bytes + kAlignment);
    check(cudaFree(chunk), "free memory");
  }
}

}  // namespace tapegrad::kernels::cuda
