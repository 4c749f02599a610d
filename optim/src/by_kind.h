#pragma once

#include <algorithm>
#include <vector>

#include "tapegrad/core/tensor.h"

namespace tapegrad::optim {

/// Sorts items into lists whose tensors have one dtype and one device, as a kernel takes them.
template <class Item>
std::vector<std::vector<Item>> by_kind(const std::vector<Item>& items, Tensor Item::*tensor) {
  std::vector<std::vector<Item>> lists;
  for (const Item& item : items) {
    const auto list = std::ranges::find(lists, (item.*tensor).options(), [&](const auto& alike) {
      return (alike[0].*tensor).options();
    });
    (list == lists.end() ? lists.emplace_back() : *list).push_back(item);
  }
  return lists;
}

}  // namespace tapegrad::optim
