#include "cpu/tiling.h"

#include <algorithm>
#include <utility>

namespace tapegrad::kernels {

Tiling::Tiling(const Shape& shape, std::span<const Strides* const> operands, int64_t capacity) {
  // Shorter rows than this are not worth a call of a kernel.
  constexpr int64_t kLongRow = 128;
  constexpr int64_t kSquareSide = 64;
  if (shape.numel() == 0) return;
  collect_axes(shape, operands);

  const int transposed = transposed_axis();
  row_axis_ = std::max(transposed, 1);
  for (int axis = 1; axis < rank_; ++axis) {
    const int64_t rows = axes_[row_axis_].size;
    if (axes_[0].size * rows < kLongRow && axes_[axis].size > rows) row_axis_ = axis;
  }

  if (transposed > 0 || axes_[0].size < kLongRow) {
    const int64_t side =
        std::min({axes_[0].size, transposed > 0 ? kSquareSide : kLongRow, capacity});
    rows_ = std::min(axes_[row_axis_].size, capacity / side);
  }
  columns_ = std::min(axes_[0].size, capacity / rows_);

  count_ = 1;
  for (int axis = 0; axis < rank_; ++axis) {
    axes_[axis].tiles = divide_up(axes_[axis].size, extent(axis));
    count_ *= axes_[axis].tiles;
  }
}

void Tiling::collect_axes(const Shape& shape, std::span<const Strides* const> operands) {
  int count = 0;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    Axis next{.size = shape[axis]};
    for (size_t i = 0; i < operands.size(); ++i) next.steps[i] = (*operands[i])[axis];
    int place = count++;
    for (; place > 0 && axes_[place - 1].steps[0] > next.steps[0]; --place)
      axes_[place] = axes_[place - 1];
    axes_[place] = next;
  }

  rank_ = std::min(count, 1);
  for (int axis = 1; axis < count; ++axis) {
    const Axis outer = std::exchange(axes_[axis], {});
    Axis& inner = axes_[rank_ - 1];
    const auto continues = [&](int64_t step, int64_t next) { return step * inner.size == next; };
    if (std::ranges::equal(inner.steps, outer.steps, continues)) {
      inner.size *= outer.size;
    } else {
      axes_[rank_++] = outer;
    }
  }
}

int Tiling::transposed_axis() const {
  for (int i = 1; i < kMaxOperands; ++i) {
    int closest = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      const int64_t step = axes_[axis].steps[i];
      if (step > 0 && step < axes_[closest].steps[i]) closest = axis;
    }
    if (closest > 0) return closest;
  }
  return 0;
}

}  // namespace tapegrad::kernels
