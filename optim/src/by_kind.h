#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "tapegrad/core/tensor.h"

namespace tapegrad::optim {

/// Sorts items into runs whose tensors have one dtype and one device, as a kernel takes them.
template <class Item>
std::vector<std::span<const Item>> by_kind(std::span<Item> items, Tensor Item::*tensor) {
  std::vector<std::span<const Item>> runs;
  while (!items.empty()) {
    const auto is_alike = [tensor, kind = (items[0].*tensor).options()](const Item& item) {
      return (item.*tensor).options() == kind;
    };
    const auto others = std::ranges::stable_partition(std::ranges::find_if_not(items, is_alike),
                                                      items.end(), is_alike);
    runs.emplace_back(items.begin(), others.begin());
    items = others;
  }
  return runs;
}

}  // namespace tapegrad::optim
