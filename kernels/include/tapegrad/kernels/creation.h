#pragma once

#include "tapegrad/core/tensor.h"

namespace tapegrad {

Tensor full(const Shape& shape, double value, TensorOptions options = {});

inline Tensor zeros(const Shape& shape, TensorOptions options = {}) {
  return full(shape, 0, options);
}

inline Tensor ones(const Shape& shape, TensorOptions options = {}) {
  return full(shape, 1, options);
}

/// 0, 1, ..., `count` - 1, as int64.
Tensor arange(int64_t count);

/// Each of these draws one stream from the random state.
Tensor uniform(const Shape& shape, double low, double high, TensorOptions options = {});
Tensor normal(const Shape& shape, double mean, double deviation, TensorOptions options = {});
/// Integers from `low` up to but without `high`, as int64.
Tensor randint(const Shape& shape, int64_t low, int64_t high);

}  // namespace tapegrad
