#include "tapegrad/core/arena.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "tapegrad/core/require.h"
#include "tapegrad/core/rounding.h"

namespace tapegrad {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

// The spare line keeps power-of-two blocks off each other's cache sets, and is ASan's red zone.
int64_t block_size(int64_t bytes) { return round_up(bytes, Arena::kAlignment) + Arena::kAlignment; }

/// Halfway to the stack, where terabytes lie unused. Reserving a range would count against
/// `ulimit -v`; asking for the addresses as they are needed costs nothing.
std::byte* roomy_address() {
  const auto stack = reinterpret_cast<intptr_t>(__builtin_frame_address(0));
  static std::atomic<int> earlier_arenas = 0;
  const intptr_t address = stack / 2 + stack / 1024 * (earlier_arenas++ % 64);
  return reinterpret_cast<std::byte*>(round_up(address, kHugePage));  // NOLINT(*-int-to-ptr)
}

/// What the process holds that the system cannot take back: resident, and not a file's.
int64_t anonymous_bytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

}  // namespace

Arena::Arena(int64_t limit) : limit_(limit), end_(roomy_address()) {}

Arena::~Arena() {
  for (const auto& [block, bytes] : FreeList::Blocks(free_.blocks())) unmap_within(block, bytes);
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

MemoryStats memory_stats() { return Arena::host().stats(); }

std::byte* Arena::allocate(int64_t bytes) {
  const int64_t needed = block_size(bytes);
  const std::lock_guard lock(mutex_);
  if (!free_.has_room(needed)) grow(needed - free_at_end());
  // The addresses after the end were taken, and the arena goes on where the system has put it.
  if (!free_.has_room(needed)) grow(needed);

  std::byte* block = free_.take(needed, end_);
  stats_.live_bytes += bytes;
  stats_.peak_live_bytes = std::max(stats_.peak_live_bytes, stats_.live_bytes);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return block;
}

void Arena::release(std::byte* block, int64_t bytes) {
  ASAN_POISON_MEMORY_REGION(block, block_size(bytes));
  const std::lock_guard lock(mutex_);
  free_.add(block, block_size(bytes));
  stats_.live_bytes -= bytes;
}

int64_t Arena::offset_of(const std::byte* block) const {
  const std::lock_guard lock(mutex_);
  return block - start_;
}

MemoryStats Arena::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

int64_t Arena::free_at_end() const {
  auto last = free_.blocks().lower_bound(end_);
  if (last == free_.blocks().begin()) return 0;
  --last;
  return last->first + last->second == end_ ? last->second : 0;
}

void Arena::grow(int64_t bytes) {
  // Large free blocks have just proved too small. Keeping them would let growing requests pile up.
  constexpr int64_t kLarge = int64_t{32} << 20;
  for (const auto& [block, size] : FreeList::Blocks(free_.blocks())) {
    if (size >= kLarge && block + size != end_) unmap_within(block, size);
  }

  const int64_t size = round_up(bytes, kHugePage);
  // A margin for page tables, code, and what the heap takes before the arena next grows.
  const int64_t in_use = std::max(mapped_bytes_, anonymous_bytes());
  void* const start =
      in_use + size > limit_ - limit_ / 50
          ? MAP_FAILED
          : mmap(end_, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require<OutOfMemoryError>(start != MAP_FAILED,
                            "out of memory: cannot add {} MiB to the {} MiB in use; lower the "
                            "batch size or the sequence length",
                            size >> 20, in_use >> 20);

  madvise(start, size, MADV_HUGEPAGE);
  ASAN_POISON_MEMORY_REGION(start, size);
  auto* const block = static_cast<std::byte*>(start);
  free_.add(block, size);
  if (start_ == nullptr) start_ = block;
  end_ = block + size;
  mapped_bytes_ += size;
  stats_.arena_bytes = std::max(stats_.arena_bytes, mapped_bytes_);
}

void Arena::unmap_within(std::byte* start, int64_t size) {
  const auto before = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(start) % kHugePage);
  const int64_t whole = (size - before) / kHugePage * kHugePage;
  if (whole <= 0) return;
  free_.remove(start);
  if (before > 0) free_.add(start, before);
  if (before + whole < size) free_.add(start + before + whole, size - before - whole);
  ASAN_UNPOISON_MEMORY_REGION(start + before, whole);
  munmap(start + before, whole);
  mapped_bytes_ -= whole;
}

}  // namespace tapegrad
