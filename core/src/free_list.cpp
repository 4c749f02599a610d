#include "tapegrad/core/free_list.h"

namespace tapegrad {

bool FreeList::has_room(int64_t bytes) const {
  return !by_size_.empty() && by_size_.rbegin()->first >= bytes;
}

std::byte* FreeList::take(int64_t bytes, const std::byte* growing_end) {
  auto fit = by_size_.lower_bound({bytes, nullptr});
  if (fit->second + fit->first == growing_end && std::next(fit) != by_size_.end()) ++fit;
  const auto [size, block] = *fit;
  if (size > bytes) {
    resize(by_address_.find(block), fit, block + bytes, size - bytes);
  } else {
    by_address_.erase(block);
    by_size_.erase(fit);
  }
  return block;
}

void FreeList::add(std::byte* block, int64_t bytes) {
  const auto next = by_address_.lower_bound(block);
  const auto previous = next == by_address_.begin() ? by_address_.end() : std::prev(next);
  const bool joins_next = next != by_address_.end() && next->first == block + bytes;
  const bool joins_previous =
      previous != by_address_.end() && previous->first + previous->second == block;
  if (!joins_next && !joins_previous) {
    by_address_.emplace_hint(next, block, bytes);
    by_size_.emplace(bytes, block);
    return;
  }
  if (joins_next && joins_previous) {
    bytes += next->second;
    by_size_.erase({next->second, next->first});
    by_address_.erase(next);
  }
  const auto joined = joins_previous ? previous : next;
  resize(joined, by_size_.find({joined->second, joined->first}), std::min(block, joined->first),
         joined->second + bytes);
}

// The nodes are used again, which is much faster than making new ones.
void FreeList::resize(Blocks::iterator by_address, Sizes::iterator by_size, std::byte* start,
                      int64_t bytes) {
  auto sized = by_size_.extract(by_size);
  sized.value() = {bytes, start};
  by_size_.insert(std::move(sized));
  by_address->second = bytes;
  if (by_address->first == start) return;
  const auto following = std::next(by_address);
  auto placed = by_address_.extract(by_address);
  placed.key() = start;
  by_address_.insert(following, std::move(placed));
}

void FreeList::remove(std::byte* block) {
  by_size_.erase({by_address_.extract(block).mapped(), block});
}

}  // namespace tapegrad
