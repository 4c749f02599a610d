#pragma once

#include <array>
#include <span>

#include "cpu/tasks.h"
#include "tapegrad/core/shape.h"

namespace tapegrad::kernels {

/// How far an operand moves from one row of a tile to the next, and from one column to the next.
struct Steps {
  int64_t row;
  int64_t column;

  Steps transposed() const { return {column, row}; }
};

/// Cuts operands of one shape and any strides into tiles: small matrices, in which each operand has
/// constant Steps. Columns follow the first operand through memory, and axes that every operand
/// crosses evenly are merged. So contiguous operands give tiles of one long row; a narrow last axis
/// gives tiles of many rows; and a transposed operand gives square ones, which stay in cache.
class Tiling {
 public:
  static constexpr int kMaxOperands = 4;
  using Offsets = std::array<int64_t, kMaxOperands>;

  struct Tile {
    Offsets first;  ///< Each operand's first element.
    int64_t rows;
    int64_t columns;
  };

  /// No tile has more than `capacity` elements.
  Tiling(const Shape& shape, std::span<const Strides* const> operands, int64_t capacity);

  int64_t count() const { return count_; }
  /// How many tiles make a task.
  int64_t grain() const { return std::max<int64_t>(rows_per_task(rows_ * columns_), 8); }
  Steps steps(int operand) const {
    return {axes_[row_axis_].steps[operand], axes_[0].steps[operand]};
  }

  /// Calls `visit(tile)` for tiles `begin` to `end`. It never goes back along an axis.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, const Visit& visit) const {
    std::array<int64_t, kMaxAxes> place{};  // In tiles.
    Offsets first{};
    const auto move = [&](int axis, int64_t tiles) {
      const int64_t distance = tiles * extent(axis);
      for (int i = 0; i < kMaxOperands; ++i) first[i] += distance * axes_[axis].steps[i];
      place[axis] += tiles;
    };
    for (int64_t axis = 0, rest = begin; rest > 0; rest /= axes_[axis++].tiles) {
      move(static_cast<int>(axis), rest % axes_[axis].tiles);
    }
    for (int64_t tile = begin; tile < end;) {
      visit(Tile{first, std::min(rows_, axes_[row_axis_].size - place[row_axis_] * rows_),
                 std::min(columns_, axes_[0].size - place[0] * columns_)});
      if (++tile == end) return;
      int axis = 0;
      for (; place[axis] + 1 == axes_[axis].tiles; ++axis) move(axis, -place[axis]);
      move(axis, 1);
    }
  }

 private:
  static constexpr int kMaxAxes = Shape::kMaxRank;

  struct Axis {
    int64_t size = 1;
    Offsets steps{};
    int64_t tiles = 1;
  };

  /// Of a whole tile.
  int64_t extent(int axis) const { return axis == 0 ? columns_ : axis == row_axis_ ? rows_ : 1; }
  void collect_axes(const Shape& shape, std::span<const Strides* const> operands);
  /// An axis along which some operand lies closer than along the columns, or 0.
  int transposed_axis() const;

  std::array<Axis, kMaxAxes> axes_;  // From the innermost out. The first is that of the columns.
  int rank_ = 0;
  int row_axis_ = 1;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  int64_t count_ = 0;
};

}  // namespace tapegrad::kernels
