#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <span>
#include <string>

namespace tapegrad {

/// A short list of sizes, strides or axes, held inline so that making a view never allocates.
class Shape {
 public:
  static constexpr int kMaxRank = 8;

  Shape() = default;
  Shape(std::initializer_list<int64_t> values) : Shape(std::span(values.begin(), values.size())) {}
  explicit Shape(std::span<const int64_t> values);

  int rank() const { return rank_; }
  bool empty() const { return rank_ == 0; }

  /// The product of the sizes; 1 for a scalar.
  int64_t numel() const { return std::accumulate(begin(), end(), int64_t{1}, std::multiplies()); }

  /// Unchecked. A negative `axis` counts from the end, here and below.
  int64_t operator[](int axis) const { return values_[position(axis)]; }
  int64_t& operator[](int axis) { return values_[position(axis)]; }

  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + rank_; }

  void push_back(int64_t value) {
    if (rank_ == kMaxRank) refuse_another_axis();
    values_[rank_++] = value;
  }

  Shape with(int axis, int64_t value) const;
  Shape without(int axis) const;
  Shape append(int64_t value) const { return insert(rank_, value); }
  /// `axis` is from 0 to rank().
  Shape insert(int axis, int64_t value) const;
  /// With all of `values` in place of one entry.
  Shape replace(int axis, const Shape& values) const;
  /// The entries from `first` up to `last`.
  Shape range(int first, int last) const;

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[noreturn]] static void refuse_another_axis();
  int position(int axis) const { return axis < 0 ? axis + rank_ : axis; }

  std::array<int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

/// Steps between neighbours along each axis, in elements. Never negative.
using Strides = Shape;
using Axes = Shape;

/// "[32, 768]".
std::string to_string(const Shape& shape);

Strides contiguous_strides(const Shape& shape);

/// The order of axes that undoes `order`.
Axes inverse_permutation(const Axes& order);

/// The shape that NumPy's rules give to `a` and `b`. Errors begin with `op`.
Shape broadcast_shapes(const char* op, const Shape& a, const Shape& b);

namespace detail {
[[noreturn]] void refuse_axis(const char* op, int64_t axis, int rank);
}

/// `axis` as a position from 0 to `rank` - 1. Errors begin with `op`.
inline int normalize_axis(const char* op, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) detail::refuse_axis(op, axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace tapegrad
