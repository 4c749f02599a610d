#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "tapegrad/core/shape.h"

namespace tapegrad {

/// Walks N operands of one shape in row-major order, in runs along which each has a constant step.
/// Axes that every operand crosses evenly are merged, so contiguous operands are a single run.
template <int N>
class StridedRows {
 public:
  using Offsets = std::array<int64_t, N>;

  StridedRows(const Shape& shape, const std::array<Strides, N>& strides) {
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      Offsets steps{};
      bool merges = rank_ > 0;
      for (int i = 0; i < N; ++i) {
        steps[i] = strides[i][axis];
        merges = merges && steps[i] == steps_[rank_ - 1][i] * sizes_[rank_ - 1];
      }
      if (merges) {
        sizes_[rank_ - 1] *= shape[axis];
      } else {
        sizes_[rank_] = shape[axis];
        steps_[rank_++] = steps;
      }
    }
  }

  /// Each operand's step within a run.
  const Offsets& steps() const { return steps_[0]; }

  /// Calls `visit(offsets, length)` for the runs that cover elements `begin` to `end`.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, Visit&& visit, int64_t longest = INT64_MAX) const {
    while (begin < end) {
      Offsets offsets{};
      int64_t rest = begin;
      for (int axis = 0; axis < rank_; ++axis) {
        for (int i = 0; i < N; ++i) offsets[i] += rest % sizes_[axis] * steps_[axis][i];
        rest /= sizes_[axis];
      }
      const int64_t length = std::min({sizes_[0] - begin % sizes_[0], end - begin, longest});
      visit(offsets, length);
      begin += length;
    }
  }

 private:
  // Innermost axis first. A scalar is one run of length 1.
  std::array<int64_t, Shape::kMaxRank> sizes_{1};
  std::array<Offsets, Shape::kMaxRank> steps_{};
  int rank_ = 0;
};

}  // namespace tapegrad
