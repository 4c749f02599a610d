#include "tapegrad/core/shape.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"

namespace tapegrad {

Shape::Shape(std::span<const int64_t> values) {
  for (const int64_t value : values) push_back(value);
}

void Shape::refuse_another_axis() { fail("a tensor can have at most {} axes", kMaxRank); }

Shape Shape::with(int axis, int64_t value) const {
  Shape result = *this;
  result[axis] = value;
  return result;
}

Shape Shape::without(int axis) const { return replace(axis, {}); }

Shape Shape::insert(int axis, int64_t value) const {
  Shape result = range(0, axis);
  result.push_back(value);
  for (int i = axis; i < rank_; ++i) result.push_back(values_[i]);
  return result;
}

Shape Shape::replace(int axis, const Shape& values) const {
  Shape result = range(0, axis);
  for (const int64_t value : values) result.push_back(value);
  for (int i = position(axis) + 1; i < rank_; ++i) result.push_back(values_[i]);
  return result;
}

Shape Shape::range(int first, int last) const {
  return Shape(std::span(begin() + position(first), begin() + position(last)));
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

Strides contiguous_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Axes inverse_permutation(const Axes& order) {
  Axes inverse = order;
  for (int i = 0; i < order.rank(); ++i) inverse[static_cast<int>(order[i])] = i;
  return inverse;
}

Shape broadcast_shapes(const char* op, const Shape& a, const Shape& b) {
  Shape result = a.rank() > b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1,
            "{}: cannot broadcast {} with {}: sizes {} and {} differ", op, a, b, a[axis], b[axis]);
    result[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return result;
}

void detail::refuse_axis(const char* op, int64_t axis, int rank) {
  fail<IndexError>("{}: axis {} is out of range for {} axes", op, axis, rank);
}

}  // namespace tapegrad
