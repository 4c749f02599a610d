#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace tapegrad {

/// A best-fit allocator over large mapped chunks. Released blocks are merged and handed out again,
/// so that a training step runs in the pages that the previous one already faulted in.
class Arena {
 public:
  static constexpr int64_t kAlignment = 64;

  explicit Arena(int64_t chunk_bytes = int64_t{128} << 20) : chunk_bytes_(chunk_bytes) {}
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// The arena behind every large host tensor.
  static Arena& host();

  /// Throws OutOfMemoryError when the system has no more to give.
  std::byte* allocate(int64_t bytes);
  /// `bytes` is the size that was asked for.
  void release(std::byte* block, int64_t bytes);

  int64_t mapped_bytes() const;

 private:
  using Blocks = std::map<std::byte*, int64_t>;

  void grow(int64_t bytes);
  void add_free(std::byte* block, int64_t bytes);
  void remove_free(Blocks::iterator block);

  int64_t chunk_bytes_;
  mutable std::mutex mutex_;
  Blocks chunks_;
  Blocks free_by_address_;
  std::set<std::pair<int64_t, std::byte*>> free_by_size_;
};

}  // namespace tapegrad
