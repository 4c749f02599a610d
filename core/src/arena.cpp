#include "tapegrad/core/arena.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

int64_t round_up(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

// The spare line keeps power-of-two blocks off each other's cache sets, and is ASan's red zone.
int64_t block_size(int64_t bytes) { return round_up(bytes, Arena::kAlignment) + Arena::kAlignment; }

void unmap(std::byte* chunk, int64_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(chunk, bytes);
  munmap(chunk, bytes);
}

}  // namespace

Arena::~Arena() {
  for (const auto& [chunk, bytes] : chunks_) unmap(chunk, bytes);
}

Arena& Arena::host() {
  // Never destroyed: static tensors may outlive any other static.
  static auto* const arena = [] {
    // A child must not be forked while another thread holds the lock.
    const auto unlock = [] { host().mutex_.unlock(); };
    pthread_atfork([] { host().mutex_.lock(); }, unlock, unlock);
    return new Arena();
  }();
  return *arena;
}

std::byte* Arena::allocate(int64_t bytes) {
  const int64_t needed = block_size(bytes);
  const std::lock_guard lock(mutex_);
  if (free_by_size_.empty() || free_by_size_.rbegin()->first < needed) grow(needed);

  const auto [size, block] = *free_by_size_.lower_bound({needed, nullptr});
  remove_free(free_by_address_.find(block));
  if (size > needed) add_free(block + needed, size - needed);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return block;
}

void Arena::release(std::byte* block, int64_t bytes) {
  int64_t size = block_size(bytes);
  ASAN_POISON_MEMORY_REGION(block, size);
  const std::lock_guard lock(mutex_);

  // Chunks may happen to be adjacent, but blocks never merge across them.
  const auto next = free_by_address_.find(block + size);
  if (next != free_by_address_.end() && !chunks_.contains(next->first)) {
    size += next->second;
    remove_free(next);
  }
  auto previous = free_by_address_.lower_bound(block);
  if (previous != free_by_address_.begin() && !chunks_.contains(block)) {
    --previous;
    if (previous->first + previous->second == block) {
      block = previous->first;
      size += previous->second;
      remove_free(previous);
    }
  }
  add_free(block, size);
}

int64_t Arena::mapped_bytes() const {
  const std::lock_guard lock(mutex_);
  int64_t total = 0;
  for (const auto& [chunk, bytes] : chunks_) total += bytes;
  return total;
}

void Arena::grow(int64_t bytes) {
  // Idle chunks have just proved too small. Keeping them would let a series of growing requests
  // pile up memory.
  std::erase_if(chunks_, [&](const auto& chunk) {
    const auto block = free_by_address_.find(chunk.first);
    if (block == free_by_address_.end() || block->second != chunk.second) return false;
    remove_free(block);
    unmap(chunk.first, chunk.second);
    return true;
  });

  const int64_t size = round_up(std::max(bytes, chunk_bytes_), kHugePage);
  void* chunk = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require<OutOfMemoryError>(chunk != MAP_FAILED,
                            "out of memory: cannot allocate {} MiB; lower the batch size or the "
                            "sequence length",
                            size >> 20);
  madvise(chunk, size, MADV_HUGEPAGE);
  ASAN_POISON_MEMORY_REGION(chunk, size);
  chunks_.emplace(static_cast<std::byte*>(chunk), size);
  add_free(static_cast<std::byte*>(chunk), size);
}

void Arena::add_free(std::byte* block, int64_t bytes) {
  free_by_address_.emplace(block, bytes);
  free_by_size_.emplace(bytes, block);
}

void Arena::remove_free(Blocks::iterator block) {
  free_by_size_.erase({block->second, block->first});
  free_by_address_.erase(block);
}

}  // namespace tapegrad
