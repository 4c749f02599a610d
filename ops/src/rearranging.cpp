#include "tapegrad/ops/rearranging.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/ops/copy.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

/// Keeps the diagonals from `first` to `last`.
Variable band(const char* name, const Variable& x, int64_t first, int64_t last) {
  const Op op(name);
  require(x.rank() >= 2, "{}: needs at least two axes, got {}", name, x.shape());
  const Shape matrices{x.shape().range(0, -2).numel(), x.size(-2), x.size(-1)};
  const auto clear = [=](const Tensor& copy) {
    const auto within = [&](int64_t diagonal) {
      return std::clamp(diagonal, -matrices[1], matrices[2]);
    };
    kernels::backend_of(copy).keep_band(within(first), within(last), copy.view(matrices));
    return copy;
  };
  return record_op(op, clear(kernels::clone(x.value())), {x},
                   [clear](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(clear(is_sole_owner(grad) ? grad : kernels::clone(grad)));
                   });
}

}  // namespace

Variable flip(const Variable& x, const Axes& axes) {
  const Op op("flip");
  const Axes distinct = checked_axes("flip", axes, x.rank());
  const Tensor out = kernels::empty_like({&x.value()}, x.dtype());
  kernels::backend_of(out).flip(distinct, x.value(), out);
  return record_op(op, out, {x}, [distinct](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(flip(grad, distinct));
  });
}

Variable roll(const Variable& x, const Shape& shifts, const Axes& axes) {
  require(shifts.rank() == std::max(axes.rank(), 1), "roll: the shifts {} do not fit the axes {}",
          shifts, axes);
  if (axes.empty()) return reshape(roll(reshape(x, {x.numel()}), shifts, {0}), x.shape());
  Variable out = x;
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = normalize_axis("roll", axes[i], x.rank());
    const int64_t size = x.size(axis);
    const int64_t wrapped = size == 0 ? 0 : (shifts[i] % size + size) % size;
    const std::vector<Variable> parts = split(out, {size - wrapped, wrapped}, axis);
    out = concat({parts[1], parts[0]}, axis);
  }
  return out;
}

Variable repeat(const Variable& x, const Shape& counts) {
  require(counts.rank() >= x.rank() &&
              std::ranges::all_of(counts, [](int64_t n) { return std::in_range<uint32_t>(n); }),
          "repeat: {} is not a count, from zero up, for each axis of {}", counts, x.shape());
  // Each axis that is repeated gets one in front of it, along which `x` is broadcast.
  Shape shape = counts;
  Shape single;
  Shape spread;
  for (int axis = -counts.rank(); axis < 0; ++axis) {
    const int64_t size = axis >= -x.rank() ? x.size(axis) : 1;
    shape[axis] *= size;
    for (const auto& [own, wanted] : {std::pair{int64_t{1}, counts[axis]}, {size, size}}) {
      if (wanted == 1) continue;
      single.push_back(own);
      spread.push_back(wanted);
    }
  }
  return reshape(clone(broadcast_to(reshape(x, single), spread)), shape);
}

Variable tril(const Variable& x, int64_t offset) { return band("tril", x, INT64_MIN, offset); }
Variable triu(const Variable& x, int64_t offset) { return band("triu", x, offset, INT64_MAX); }

}  // namespace tapegrad
