#include "cuda/device_arena.h"

#include <utility>

#include "cuda/status.h"
#include "cuda/switches.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/rounding.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kAlignment = 256;  // What cuBLASLt likes best.
constexpr int64_t kChunkBytes = int64_t{256} << 20;
constexpr int64_t kLargestSetAside = int64_t{64} << 10;

/// Destructors call this, perhaps after the runtime has ended. Any other cause of a failure also
/// fails the next call, which is checked.
void free_separately(int index, std::byte* block) try {
  const DeviceScope scope(index);
  check(cudaDeviceSynchronize(), "finish its work");
  check(cudaFree(block), "free memory");
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace

DeviceArena::DeviceArena(int index) : index_(index), separates_(switches().separate_blocks) {}

int64_t DeviceArena::block_size(int64_t bytes) {
  return round_up(std::max<int64_t>(bytes, 1), kAlignment);
}

std::byte* DeviceArena::try_to_allocate(int64_t bytes) {
  if (separates_) return try_to_malloc(std::max<int64_t>(bytes, 1));
  const int64_t needed = block_size(bytes);
  const std::lock_guard lock(mutex_);
  if (const auto alike = set_aside_.find(needed);
      alike != set_aside_.end() && !alike->second.empty()) {
    std::byte* const block = alike->second.back();
    alike->second.pop_back();
    return block;
  }
  if (!free_.has_room(needed)) merge_set_aside();
  if (free_.has_room(needed) || try_to_grow(std::max(needed, kChunkBytes)))
    return free_.take(needed);
  return nullptr;
}

std::byte* DeviceArena::allocate(int64_t bytes) {
  if (std::byte* const block = try_to_allocate(bytes)) return block;
  const int64_t needed = block_size(bytes);
  const std::lock_guard lock(mutex_);
  merge_set_aside();
  free_idle_chunks();
  require<OutOfMemoryError>(!separates_ && try_to_grow(needed),
                            "out of memory on cuda:{}: cannot add {} MiB; lower the batch size "
                            "or the sequence length",
                            index_, (needed >> 20) + 1);
  return free_.take(needed);
}

void DeviceArena::release(std::byte* block, int64_t bytes) {
  if (separates_) return free_separately(index_, block);
  const std::lock_guard lock(mutex_);
  if (bytes > kLargestSetAside) return free_.add(block, block_size(bytes));
  set_aside_[block_size(bytes)].push_back(block);
}

void DeviceArena::release_part(std::byte* part, int64_t bytes) {
  if (separates_) return release(part, bytes);
  const std::lock_guard lock(mutex_);
  if (last_parts_.data() + last_parts_.size() != part) {
    merge_last_parts();
    last_parts_ = {part, size_t{0}};
  }
  last_parts_ = {last_parts_.data(), last_parts_.size() + block_size(bytes)};
}

void DeviceArena::merge_set_aside() {
  for (const auto& [size, blocks] : std::exchange(set_aside_, {})) {
    for (std::byte* const block : blocks) free_.add(block, size);
  }
  merge_last_parts();
}

void DeviceArena::merge_last_parts() {
  if (!last_parts_.empty()) free_.add(last_parts_.data(), std::ssize(last_parts_));
  last_parts_ = {};
}

std::byte* DeviceArena::try_to_malloc(int64_t bytes) const {
  const DeviceScope scope(index_);
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) return nullptr;
  check(status, "allocate memory");
  return static_cast<std::byte*>(memory);
}

bool DeviceArena::try_to_grow(int64_t bytes) {
  // The extra unit is never handed out, so that no block spans chunks that happen to be adjacent.
  std::byte* const chunk = try_to_malloc(bytes + kAlignment);
  if (chunk == nullptr) return false;
  chunks_.emplace(chunk, bytes);
  free_.add(chunk, bytes);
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
    check(cudaFree(chunk), "free memory");
  }
}

}  // namespace tapegrad::kernels::cuda
