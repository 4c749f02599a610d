#include "tapegrad/ops/indexing.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

using kernels::backend_of;

Variable look_up_rows(const Op& op, const Variable& table, const Tensor& ids,
                      std::optional<int64_t> padding_index) {
  const Tensor flat_ids = checked_ids(op.name(), ids, table.size(0)).view({ids.numel()});

  const Tensor rows = Tensor::empty({ids.numel(), table.size(1)}, table.options());
  backend_of(rows).gather_rows(kernels::contiguous(table.value()), flat_ids, rows);

  return record_op(op, rows.view(ids.shape().append(table.size(1))), {table},
                   [ids = Saved(flat_ids), padding_index](const Tensor& grad, GradSinks inputs) {
                     Tensor row_grads = kernels::as_rows(grad);
                     if (padding_index) {
                       row_grads =
                           where(eq(ids->unsqueeze(1), *padding_index), 0, row_grads).value();
                     }
                     inputs[0].add_rows(*ids, row_grads);
                   });
}

/// The order of axes that moves `count` of them from `from` to `to`.
Axes moving(int rank, int from, int count, int to) {
  Axes axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis < from || axis >= from + count) axes.push_back(axis);
  }
  for (int i = 0; i < count; ++i) axes = axes.insert(to + i, from + i);
  return axes;
}

}  // namespace

Variable embedding(const Variable& table, const Tensor& ids, std::optional<int64_t> padding_index) {
  require(table.rank() == 2, "embedding: the table must be [rows, width], got {}", table.shape());
  require<IndexError>(!padding_index || (*padding_index >= 0 && *padding_index < table.size(0)),
                      "embedding: the padding index {} is out of range for size {}",
                      padding_index.value_or(0), table.size(0));
  return look_up_rows("embedding", table, ids, padding_index);
}

Variable index_select(const Variable& x, int axis, const Tensor& index) {
  const int position = normalize_axis("index_select", axis, x.rank());
  if (position > 0) {
    const Variable picked = index_select(permute(x, moving(x.rank(), position, 1, 0)), 0, index);
    return permute(picked, moving(picked.rank(), 0, index.rank(), position));
  }
  const Shape row_shape = x.shape().without(0);
  Shape shape = index.shape();
  for (const int64_t size : row_shape) shape.push_back(size);
  const Variable table = reshape(x, {x.size(0), row_shape.numel()});
  return reshape(look_up_rows("index_select", table, index, {}), shape);
}

Variable gather(const Variable& x, int axis, const Tensor& index) {
  const int along = normalize_axis("gather", axis, x.rank());
  require(index.rank() == x.rank(), "gather: the index {} and the input {} differ in rank",
          index.shape(), x.shape());
  for (int other = 0; other < x.rank(); ++other) {
    if (other == along || index.size(other) == x.size(other)) continue;
    require(index.size(other) < x.size(other),
            "gather: the index {} exceeds the input {} on axis {}", index.shape(), x.shape(),
            other);
    return gather(slice(x, other, 0, index.size(other)), along, index);
  }
  const Op op("gather");
  const auto around = [along](const Tensor& t) { return kernels::around_axes(t, along, along); };
  const Tensor positions = around(checked_ids("gather", index, x.size(along)));

  const Tensor out = Tensor::empty(index.shape(), x.options());
  backend_of(out).gather(around(x.value()), positions, around(out));

  return record_op(
      op, out, {x}, [around, positions = Saved(positions)](const Tensor& grad, GradSinks inputs) {
        backend_of(grad).scatter_add(around(grad), *positions, around(inputs[0].accumulator()));
      });
}

}  // namespace tapegrad
