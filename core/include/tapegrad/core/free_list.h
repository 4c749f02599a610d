#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace tapegrad {

/// The free blocks of an arena. It never touches them, so they may be on any device.
class FreeList {
 public:
  using Blocks = std::map<std::byte*, int64_t>;

  /// Their sizes, by address.
  const Blocks& blocks() const { return by_address_; }
  bool has_room(int64_t bytes) const;

  /// From the start of the smallest block that has room, which one must. A block that reaches
  /// `growing_end` is the last resort, since only that one can be made larger.
  std::byte* take(int64_t bytes, const std::byte* growing_end = nullptr);
  /// Merges it with its neighbours.
  void add(std::byte* block, int64_t bytes);
  /// One of blocks(), whole.
  void remove(std::byte* block);

 private:
  Blocks by_address_;
  std::set<std::pair<int64_t, std::byte*>> by_size_;
};

}  // namespace tapegrad
