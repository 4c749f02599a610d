// Ops that rearrange, cut and join.

#include "ops/binder.h"
#include "tapegrad/core/error.h"

namespace tapegrad::python {
namespace {

Variable flatten(const Variable& x, int first, int last) {
  if (x.rank() == 0) return reshape(x, {1});
  first = normalize_axis("flatten", first, x.rank());
  last = normalize_axis("flatten", last, x.rank());
  if (last < first) throw ValueError("flatten: end_dim comes before start_dim");
  Shape shape = x.shape().with(first, x.shape().range(first, last + 1).numel());
  for (; last > first; --last) shape = shape.without(last);
  return reshape(x, shape);
}

Variable squeeze_some(Variable x, std::optional<int> axis) {
  if (axis) return squeeze(x, *axis);
  for (int i = x.rank() - 1; i >= 0; --i) x = squeeze(x, i);
  return x;
}

/// broadcast_to, where -1 keeps a size.
Variable expand(const Variable& x, const Shape& sizes) {
  Shape shape = sizes;
  for (int axis = -std::min(x.rank(), shape.rank()); axis < 0; ++axis) {
    if (shape[axis] == -1) shape[axis] = x.size(axis);
  }
  return broadcast_to(x, shape);
}

std::vector<Variable> split_evenly(const Variable& x, int64_t size, int axis) {
  if (size <= 0) throw ValueError("split: the size of a piece must be positive");
  std::vector<int64_t> sizes(x.size(axis) / size, size);
  if (x.size(axis) % size != 0 || sizes.empty()) sizes.push_back(x.size(axis) % size);
  return split(x, sizes, axis);
}

}  // namespace

void bind_shapes(const Binder& bind) {
  using Reshape = Variable (*)(const Variable&, const Shape&);
  for (const auto& [name, function, doc] :
       std::initializer_list<std::tuple<const char*, Reshape, const char*>>{
           {"reshape", reshape, "The same elements in another shape, in which one size may be -1."},
           {"view", reshape, "The same as reshape."},
           {"permute", permute, "The axes in another order."},
           {"broadcast_to", broadcast_to,
            "Repeats the input along new axes and those of size 1, without copying."},
           {"expand", expand, "As broadcast_to, with -1 to keep a size."},
           {"repeat", repeat, "Tiles the tensor so many times along each axis."},
           {"flip", flip, "Reverses the order along some axes."}}) {
    const auto call = [op = function](const Variable& x, const py::args& sizes) {
      const Shape shape = shape_from(sizes);
      const Computing computing;
      return op(x, shape);
    };
    bind.module.def(name, call, "input"_a, doc);
    bind.tensor.def(name, call, doc);
  }
  for (const char* name : {"reshape", "permute", "broadcast_to", "flip"}) bind.export_name(name);
  bind.both("flip", flip, "The same, by keyword.", py::kw_only(), "dims"_a);
  for (const auto& [name, function] : std::initializer_list<std::pair<const char*, Reshape>>{
           {"view_as", reshape}, {"reshape_as", reshape}, {"expand_as", broadcast_to}}) {
    bind.tensor.def(
        name,
        [op = function](const Variable& x, const Variable& like) { return op(x, like.shape()); },
        "other"_a, kComputes, "With the shape of `other`.");
  }
  bind.both("transpose", transpose, "Swaps two axes.", "dim0"_a, "dim1"_a);
  bind.both("roll", roll, "Shifts along some axes, or in row-major order, and wraps around.",
            "shifts"_a, "dims"_a = Axes());
  bind.both("tril", tril, "Zeros above a diagonal of the last two axes.", "diagonal"_a = 0);
  bind.both("triu", triu, "Zeros below a diagonal of the last two axes.", "diagonal"_a = 0);
  bind.both("flatten", flatten, "Merges a range of axes.", "start_dim"_a = 0, "end_dim"_a = -1);
  bind.both("squeeze", squeeze_some, "Drops an axis of size 1, or all of them.",
            "dim"_a = py::none());
  bind.both("unsqueeze", unsqueeze, "Inserts an axis of size 1.", "dim"_a);
  bind.both(
      "select", [](const Variable& x, int axis, int64_t index) { return select(x, axis, index); },
      "One position of an axis, which is dropped.", "dim"_a, "index"_a);
  bind.both("diagonal", diagonal, "The main diagonal of two axes, as a new last axis.",
            py::kw_only(), "dim1"_a = 0, "dim2"_a = 1);
  bind.both("split", split_evenly, "Pieces of one size; the last may be smaller.", "split_size"_a,
            "dim"_a = 0);
  bind.both("split", split, "Pieces of the given sizes.", "split_size"_a, "dim"_a = 0);
  bind.both(
      "chunk",
      [](const Variable& x, int64_t chunks, int axis) {
        return split_evenly(
            x, chunks > 0 ? std::max<int64_t>((x.size(axis) + chunks - 1) / chunks, 1) : 0, axis);
      },
      "At most `chunks` pieces of one size; the last may be smaller.", "chunks"_a, "dim"_a = 0);
  bind.both("unbind", unbind, "Each position of an axis, which is dropped.", "dim"_a = 0);
  bind.alone("cat", concat, "Joins tensors along an axis.", "tensors"_a, "dim"_a = 0);
  bind.alone("stack", stack, "Joins tensors along a new axis.", "tensors"_a, "dim"_a = 0);
  bind.tensor.def(
      "contiguous", [](const Variable& x) { return x.value().is_contiguous() ? x : clone(x); },
      kComputes, "The tensor in row-major layout, copied only if need be.");
  bind.tensor.def_property_readonly(
      "T",
      [](const Variable& x) {
        Axes reversed;
        for (int axis = x.rank() - 1; axis >= 0; --axis) reversed.push_back(axis);
        return permute(x, reversed);
      },
      "The axes in reverse order.");
}

}  // namespace tapegrad::python
