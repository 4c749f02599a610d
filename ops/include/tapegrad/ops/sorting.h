#pragma once

// Sorting is stable: equal elements keep their order. A NaN is larger than any number.

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad {

using kernels::Order;

struct Sorted {
  Variable values;
  Variable indices;  ///< Where each value was, as int64.
};

Variable argsort(const Variable& x, int axis = -1, Order order = Order::kAscending);
Sorted sort(const Variable& x, int axis = -1, Order order = Order::kAscending);
/// The first `count` elements of that order.
Sorted topk(const Variable& x, int64_t count, int axis = -1, Order order = Order::kDescending);

}  // namespace tapegrad
