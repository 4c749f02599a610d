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

  /// The blocks' sizes, by address.
  const Blocks& blocks() const { return by_address_; }
  bool has_room(int64_t bytes) const;

  /// Allocates from the start of the smallest block that has room; there must be one. A block that
  /// reaches `growing_end` is the last resort, since only that one can be made larger.
  std::byte* take(int64_t bytes, const std::byte* growing_end = nullptr);
  /// Adds a free block, and merges it with its neighbours.
  void add(std::byte* block, int64_t bytes);
  /// Removes one whole block of blocks().
  void remove(std::byte* block);

 private:
  using Sizes = std::set<std::pair<int64_t, std::byte*>>;

  /// Moves a block's ends, within the room between its neighbours.
  void resize(Blocks::iterator by_address, Sizes::iterator by_size, std::byte* start,
              int64_t bytes);

  Blocks by_address_;
  Sizes by_size_;
};

}  // namespace tapegrad
