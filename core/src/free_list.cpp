#include "tapegrad/core/free_list.h"

namespace tapegrad {

bool FreeList::has_room(int64_t bytes) const {
  return !by_size_.empty() && by_size_.rbegin()->first >= bytes;
}

std::byte* FreeList::take(int64_t bytes, const std::byte* growing_end) {
  auto fit = by_size_.lower_bound({bytes, nullptr});
  if (fit->second + fit->first == growing_end && std::next(fit) != by_size_.end()) ++fit;
  const auto [size, block] = *fit;
  remove(block);
  if (size > bytes) add(block + bytes, size - bytes);
  return block;
}

void FreeList::add(std::byte* block, int64_t bytes) {
  if (const auto next = by_address_.find(block + bytes); next != by_address_.end()) {
    bytes += next->second;
    remove(next->first);
  }
  const auto previous = std::make_reverse_iterator(by_address_.lower_bound(block));
  if (previous != by_address_.rend() && previous->first + previous->second == block) {
    block = previous->first;
    bytes += previous->second;
    remove(block);
  }
  by_address_.emplace(block, bytes);
  by_size_.emplace(bytes, block);
}

void FreeList::remove(std::byte* block) {
  by_size_.erase({by_address_.extract(block).mapped(), block});
}

}  // namespace tapegrad
