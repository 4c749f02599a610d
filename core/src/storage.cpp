#include "tapegrad/core/storage.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <new>

#include "observer.h"
#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/arena.h"

namespace tapegrad {
namespace {

// Below this, malloc reuses memory as well as the arena does, and takes no lock.
constexpr int64_t kSmallestArenaBlock = 4096;

std::atomic<bool> poisoning = false;

/// For the copies of all storages, so that a fork can wait for it. No other lock is taken under it,
/// so copies are made and released outside.
std::mutex copies_mutex;
[[maybe_unused]] const int kForkHandler = pthread_atfork(
    [] { copies_mutex.lock(); }, [] { copies_mutex.unlock(); }, [] { copies_mutex.unlock(); });

std::byte* allocate(int64_t bytes, Device device) {
  if (!device.is_cpu()) return accelerator_of(device).allocate(device, bytes);
  if (bytes < kSmallestArenaBlock) return static_cast<std::byte*>(::operator new(bytes));
  return Arena::host().allocate(bytes);
}

void release(std::byte* block, int64_t bytes, Device device) {
  if (!device.is_cpu()) return accelerator_of(device).release(device, block, bytes);
  if (poisoning.load(std::memory_order_relaxed)) std::memset(block, 0xFF, bytes);
  if (bytes < kSmallestArenaBlock) return ::operator delete(block);
  Arena::host().release(block, bytes);
}

std::byte* copy_across(Device from, const std::byte* source, Device to, int64_t bytes) {
  if (bytes == 0) return allocate(bytes, to);
  if (!to.is_cpu()) return accelerator_of(to).copy_to_gpu(from, source, to, bytes);
  std::byte* block = allocate(bytes, to);
  try {
    accelerator_of(from).copy_to_cpu(from, source, block, bytes);
  } catch (...) {
    release(block, bytes, to);
    throw;
  }
  return block;
}

bool advise(std::span<std::byte> pages, int advice) {
  return !pages.empty() && madvise(pages.data(), pages.size(), advice) == 0;
}

}  // namespace

void poison_released_memory(bool on) { poisoning = on; }

Storage::Storage(int64_t bytes, Device device)
    : data_(allocate(bytes, device)), bytes_(bytes), device_(device) {
  notify([&](Observer& observer) { observer.on_allocate(*this); });
}

Storage::Storage(const Storage& source, int64_t first, int64_t bytes, Device device)
    : data_(copy_across(source.device(), source.data() + first, device, bytes)),
      bytes_(bytes),
      device_(device) {
  notify([&](Observer& observer) { observer.on_allocate(*this); });
}

Storage::Storage(std::span<std::byte> part, std::shared_ptr<const void> mapping)
    : data_(part.data()), bytes_(std::ssize(part)), mapping_(std::move(mapping)) {
  notify([&](Observer& observer) { observer.on_allocate(*this); });
}

Storage::~Storage() {
  notify([&](Observer& observer) { observer.on_release(*this); });
  if (mapping_) {
    return_pages_to_file();
  } else {
    if (has_small_pages_) advise(whole_pages(), MADV_HUGEPAGE);
    release(data_, bytes_, device_);
  }
}

void Storage::zero_lazily() {
  std::byte* const start = mutable_data();
  std::span<std::byte> pages = whole_pages();
  // A huge page would become resident for the sake of one row.
  has_small_pages_ = home() == Home::kArena && advise(pages, MADV_NOHUGEPAGE);
  if (!has_small_pages_ || !advise(pages, MADV_DONTNEED)) pages = std::span(start, size_t{0});
  std::fill(start, pages.data(), std::byte{0});
  std::fill(pages.data() + pages.size(), start + bytes_, std::byte{0});
}

Storage::Home Storage::home() const {
  if (!device_.is_cpu()) return Home::kGpu;
  if (mapping_) return Home::kFile;
  return bytes_ < kSmallestArenaBlock ? Home::kHeap : Home::kArena;
}

std::shared_ptr<Storage> Storage::cached_copy(
    const CopyKey& key, const std::function<std::shared_ptr<Storage>()>& make) {
  if (std::shared_ptr<Storage> found = find_cached_copy(key)) return found;
  const uint64_t version_read = version();
  std::shared_ptr<Storage> copy = make();
  if (mapping_ && version_read == 0) return_pages_to_file();

  Copies evicted;
  const std::lock_guard lock(copies_mutex);
  // Overlapping views could otherwise pile up copies without end.
  int64_t kept_bytes = 0;
  for (const auto& [other_key, other] : copies_) kept_bytes += other->bytes();
  if (kept_bytes >= 2 * bytes_) evicted.swap(copies_);
  has_copies_ = true;
  if (version() == version_read) copies_.try_emplace(key, copy);
  return copy;
}

std::shared_ptr<Storage> Storage::find_cached_copy(const CopyKey& key) const {
  if (!has_copies_) return nullptr;
  const std::lock_guard lock(copies_mutex);
  const auto found = copies_.find(key);
  return found != copies_.end() ? found->second : nullptr;
}

void Storage::clear_copies() {
  Copies evicted;
  const std::lock_guard lock(copies_mutex);
  evicted.swap(copies_);
  has_copies_ = false;
}

/// So that a model is not resident twice. A later read finds the pages in the file again.
void Storage::return_pages_to_file() const { advise(whole_pages(), MADV_DONTNEED); }

std::span<std::byte> Storage::whole_pages() const {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto before_first = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data_) % page);
  if (bytes_ <= before_first) return {};
  return {data_ + before_first, (bytes_ - before_first) / page * page};
}

}  // namespace tapegrad
