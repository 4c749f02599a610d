#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "tapegrad/core/free_list.h"
#include "tapegrad/core/memory.h"

namespace tapegrad {

/// A best-fit allocator over one range of addresses, which grows at its end as needed.
/// Released blocks are merged and handed out again, so a training step runs in the pages that the
/// previous one already faulted in.
class Arena {
 public:
  static constexpr int64_t kAlignment = 64;

  /// The arena refuses to take the process past `limit` bytes. Linux would overcommit, and kill the
  /// process once the pages were touched.
  explicit Arena(int64_t limit = memory_limit());
  /// Blocks that are still live stay mapped.
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// The arena behind host tensors.
  static Arena& host();

  /// Throws OutOfMemoryError at the limit.
  std::byte* allocate(int64_t bytes);
  /// `bytes` is the size that was asked for.
  void release(std::byte* block, int64_t bytes);

  int64_t offset_of(const std::byte* block) const;
  MemoryStats stats() const;

 private:
  int64_t free_at_end() const;
  void grow(int64_t bytes);
  /// Returns the whole huge pages within a free block to the system.
  void unmap_within(std::byte* start, int64_t size);

  int64_t limit_;
  mutable std::mutex mutex_;
  std::byte* start_ = nullptr;
  std::byte* end_;
  int64_t mapped_bytes_ = 0;
  FreeList free_;
  MemoryStats stats_;
};

}  // namespace tapegrad
