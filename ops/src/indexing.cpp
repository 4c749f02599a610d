#include "tapegrad/ops/indexing.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::index_along;
using kernels::Write;

Tensor gathered(const Tensor& table, int axis, const Tensor& index) {
  Tensor picks = Tensor::empty(index.shape(), table.options());
  backend_of(picks).gather(table, axis, index, picks);
  return picks;
}

/// Adds to the positions `ids` of a contiguous table.
void add_at(const Tensor& picks, int axis, const Tensor& ids, const Tensor& table) {
  if (axis == 0 && table.dtype() == DType::kFloat32) {
    const auto as_matrix = [](const Tensor& x) {
      return kernels::reshaped(x, {x.size(0), x.shape().without(0).numel()});
    };
    // A GPU adds whole rows with many more threads.
    return backend_of(table).scatter_add_rows(as_matrix(picks), ids, as_matrix(table));
  }
  backend_of(table).scatter(Write::kAccumulate, picks, axis, index_along(axis, ids, picks.shape()),
                            table);
}

Variable look_up_rows(const Op& op, const Variable& table, const Tensor& ids,
                      std::optional<int64_t> padding_index) {
  const Tensor flat_ids = checked_id_list(op.name(), ids, table.size(0));

  const Tensor rows = Tensor::empty({ids.numel(), table.size(1)}, table.options());
  if (table.value().is_contiguous()) {
    backend_of(rows).gather_rows(table.value(), flat_ids, rows);
  } else {
    backend_of(rows).gather(table.value(), 0, index_along(0, flat_ids, rows.shape()), rows);
  }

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

/// The part of `x` that `index` covers on the axes other than `axis`, or on all without one.
Tensor covered(const char* op, const Tensor& x, std::optional<int> axis, const Shape& index) {
  require(index.rank() == x.rank(), "{}: the index {} and a tensor of {} differ in rank", op, index,
          x.shape());
  const Shape shape = axis ? index.with(*axis, x.size(*axis)) : index;
  for (int other = 0; other < x.rank(); ++other) {
    require(shape[other] <= x.size(other), "{}: the index {} exceeds a tensor of {} on axis {}", op,
            index, x.shape(), other);
  }
  return x.as_strided(shape, x.strides(), x.offset());
}

/// `source` as an input that is written into a copy of `x` in `dtype`.
Variable checked_source(const char* op, const Variable& x, DType dtype, const Operand& source) {
  const Variable values = Operand::promote(x, source).b;
  require(source.is_number() || widen(values.dtype()) == widen(x.dtype()),
          "{}: cannot write {} into a tensor of {}", op, values.dtype(), x.dtype());
  require_same_device(op, x, values);
  return cast(values, dtype);
}

Variable scatter_into_copy(const char* name, Write write, const Variable& x, int axis,
                           const Tensor& index, const Operand& source) {
  const int along = normalize_axis(name, axis, x.rank());
  Variable values =
      checked_source(name, x, write == Write::kAccumulate ? widen(x.dtype()) : x.dtype(), source);
  if (values.rank() == 0) values = broadcast_to(values, index.shape());
  const Op op(name);
  const Tensor positions = checked_ids(name, index, x.size(along));
  const auto table_of = [name, along, shape = index.shape()](const Tensor& whole) {
    return covered(name, whole, along, shape);
  };

  const Tensor out = kernels::clone(x.value(), values.dtype());
  backend_of(out).scatter(write, covered(name, values.value(), {}, index.shape()), along, positions,
                          table_of(out));

  return record_op(
      op, out, {x, values}, [=, saved = Saved(positions)](const Tensor& grad, GradSinks inputs) {
        if (inputs[1]) {
          const Tensor picks = gathered(table_of(grad), along, *saved);
          if (picks.shape() == inputs[1].shape()) {
            inputs[1].add(picks);
          } else {
            kernels::add_into(picks, covered(name, inputs[1].accumulator(), {}, picks.shape()));
          }
        }
        if (write == Write::kAccumulate || !inputs[0]) return inputs[0].add(grad);
        const Tensor kept = is_sole_owner(grad) ? grad : kernels::clone(grad);
        backend_of(kept).scatter(write, zeros({}, grad.options()).broadcast_to(saved->shape()),
                                 along, *saved, table_of(kept));
        inputs[0].add(kept);
      });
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
  const int along = normalize_axis("index_select", axis, x.rank());
  const Op op("index_select");
  if (along == 0 && x.rank() == 2 && x.is_leaf()) return look_up_rows(op, x, index, {});
  const Tensor ids = checked_id_list("index_select", index, x.size(along));
  const Shape flat = x.shape().with(along, ids.numel());

  const Tensor picks = gathered(x.value(), along, index_along(along, ids, flat));

  return record_op(op, picks.view(flat.replace(along, index.shape())), {x},
                   [along, flat, ids = Saved(ids)](const Tensor& grad, GradSinks inputs) {
                     add_at(kernels::view_or_copy(grad, flat), along, *ids,
                            inputs[0].accumulator());
                   });
}

Variable index_add(const Variable& x, int axis, const Tensor& index, const Variable& source) {
  const int along = normalize_axis("index_add", axis, x.rank());
  require(index.rank() <= 1 && source.shape() == x.shape().with(along, index.numel()),
          "index_add: a source of {} does not fit an index of {} into axis {} of {}",
          source.shape(), index.shape(), axis, x.shape());
  const Variable values = checked_source("index_add", x, widen(x.dtype()), source);
  const Op op("index_add");
  const Tensor ids = checked_id_list("index_add", index, x.size(along));

  const Tensor out = kernels::clone(x.value(), values.dtype());
  add_at(values.value(), along, ids, out);

  return record_op(op, out, {x, values},
                   [along, ids = Saved(ids)](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(grad);
                     if (inputs[1]) inputs[1].add(index_select(grad, along, *ids));
                   });
}

Variable gather(const Variable& x, int axis, const Tensor& index) {
  const Op op("gather");
  const int along = normalize_axis("gather", axis, x.rank());
  const Tensor table = covered("gather", x.value(), along, index.shape());
  const Tensor positions = checked_ids("gather", index, x.size(along));

  return record_op(op, gathered(table, along, positions), {x},
                   [along, positions = Saved(positions)](const Tensor& grad, GradSinks inputs) {
                     backend_of(grad).scatter(
                         Write::kAccumulate, grad, along, *positions,
                         covered("gather", inputs[0].accumulator(), along, grad.shape()));
                   });
}

Variable scatter(const Variable& x, int axis, const Tensor& index, const Operand& source) {
  return scatter_into_copy("scatter", Write::kOverwrite, x, axis, index, source);
}

Variable scatter_add(const Variable& x, int axis, const Tensor& index, const Operand& source) {
  return scatter_into_copy("scatter_add", Write::kAccumulate, x, axis, index, source);
}

Variable one_hot(const Tensor& classes, int64_t count) {
  const Op op("one_hot");
  const Tensor positions = checked_ids("one_hot", classes, count).unsqueeze(-1);
  const Tensor out = zeros(classes.shape().append(count), classes.options().with(DType::kInt64));
  backend_of(out).scatter(Write::kOverwrite,
                          ones({}, out.options()).broadcast_to(positions.shape()), classes.rank(),
                          positions, out);
  return record_constant(op, out, {classes});
}

}  // namespace tapegrad
