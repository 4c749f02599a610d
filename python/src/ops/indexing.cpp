// `tensor[key]`, with PyTorch's rules, and the ops that take an index.

#include <pybind11/numpy.h>

#include "ops/binder.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/error.h"

namespace tapegrad::python {
namespace {

struct NewAxis {};
struct Ellipsis {};
struct Range {
  py::ssize_t start;
  py::ssize_t stop;
  py::ssize_t step;
};

/// One part of a key. A tensor has integers or bools, and at least one axis.
using KeyPart = std::variant<NewAxis, Ellipsis, int64_t, Range, Tensor>;

[[noreturn]] void refuse_index(const py::handle& part) {
  throw IndexError("a tensor cannot be indexed with " + std::string(py::repr(part)));
}

Tensor array_from(const py::handle& part) {
  if (py::isinstance<Variable>(part)) return part.cast<const Variable&>().value();
  const py::array array = py::module_::import("numpy").attr("asarray")(part);
  const char kind = array.size() == 0 && !py::hasattr(part, "dtype") ? 'i' : array.dtype().kind();
  if (kind != 'b' && kind != 'i' && kind != 'u') refuse_index(part);
  return tensor_from(kind == 'b' ? array : py::array(array.attr("astype")("int64")));
}

KeyPart parse_part(const py::handle& part) {
  if (part.is_none()) return NewAxis();
  if (part.is(py::ellipsis())) return Ellipsis();
  if (PyLong_CheckExact(part.ptr())) {
    const py::ssize_t position = PyNumber_AsSsize_t(part.ptr(), PyExc_IndexError);
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    return int64_t{position};
  }
  if (Range range{}; PySlice_Check(part.ptr())) {
    if (PySlice_Unpack(part.ptr(), &range.start, &range.stop, &range.step) < 0)
      throw py::error_already_set();
    return range;
  }
  const Tensor array = array_from(part);
  if (is_floating(array.dtype()) || (array.dtype() == DType::kBool && array.rank() == 0))
    refuse_index(part);
  note_read(array);
  return array.rank() > 0 ? KeyPart(array) : KeyPart(array.to_vector<int64_t>()[0]);
}

int axes_taken(const KeyPart& part) {
  if (std::holds_alternative<NewAxis>(part) || std::holds_alternative<Ellipsis>(part)) return 0;
  const auto* array = std::get_if<Tensor>(&part);
  return array != nullptr && array->dtype() == DType::kBool ? array->rank() : 1;
}

/// The view that the key's integers and slices give, and the key's arrays on that view, if any.
std::pair<Variable, Indices> apply_basic(Variable x, const py::handle& key) {
  std::vector<KeyPart> parts;
  if (py::isinstance<py::tuple>(key)) {
    parts.reserve(py::len(key));
    for (const py::handle part : py::reinterpret_borrow<py::tuple>(key))
      parts.push_back(parse_part(part));
  } else {
    parts.push_back(parse_part(key));
  }
  int spare = x.rank();
  int ellipses = 0;
  for (const KeyPart& part : parts) {
    spare -= axes_taken(part);
    ellipses += std::holds_alternative<Ellipsis>(part) ? 1 : 0;
  }
  if (spare < 0 || ellipses > 1)
    throw IndexError("too many indices for a tensor of " + to_string(x.shape()));

  Indices indices;
  int axis = 0;
  int listed = 0;  // The axes that `indices` covers.
  for (const KeyPart& part : parts) {
    if (const auto* position = std::get_if<int64_t>(&part)) {
      x = select(x, axis, *position);
    } else if (const auto* range = std::get_if<Range>(&part)) {
      if (range->start != 0 || range->stop < x.size(axis) || range->step != 1)
        x = slice(x, axis, range->start, range->stop, range->step);
      ++axis;
    } else if (const auto* array = std::get_if<Tensor>(&part)) {
      indices.resize(indices.size() + axis - listed);
      indices.push_back(*array);
      listed = axis += axes_taken(part);
    } else if (std::holds_alternative<NewAxis>(part)) {
      x = unsqueeze(x, axis++);
    } else {
      axis += spare;
    }
  }
  return {std::move(x), std::move(indices)};
}

Variable get_item(const Variable& x, const py::object& key) {
  auto [view, indices] = apply_basic(x, key);
  if (indices.empty()) return view;
  const Computing computing;
  return index(view, indices);
}

void set_item(const Variable& x, const py::object& key, const Operand& value) {
  if (!x.is_leaf() || wants_grad(x))
    throw Error("a tensor on a Tape cannot be assigned to; use where() or masked_fill()");
  const auto [view, indices] = apply_basic(x, key);
  const Unlocked unlocked;
  if (indices.empty()) return overwrite(view, value);
  index_put(view.value(), indices, value_to_write(view, value));
}

}  // namespace

void bind_indexing(const Binder& bind) {
  bind.tensor.def("__getitem__", get_item).def("__setitem__", set_item);
  bind.both(
      "gather",
      [](const Variable& x, int axis, const Variable& index) {
        return gather(x, axis, index.value());
      },
      "For dim 1 of a matrix, out[i][j] = input[i][index[i][j]].", "dim"_a, "index"_a);
  using Scatter = Variable (*)(const Variable&, int, const Tensor&, const Operand&);
  for (const auto& [name, function, source, doc] :
       std::initializer_list<std::tuple<const char*, Scatter, const char*, const char*>>{
           {"scatter", scatter, "src",
            "A copy in which, for dim 1 of a matrix, out[i][index[i][j]] = src[i][j]."},
           {"scatter", scatter, "value", "The same with one value."},
           {"scatter_add", scatter_add, "src", "As scatter, but adds."}}) {
    bind.both(
        name,
        [op = function](const Variable& x, int axis, const Variable& index, const Operand& values) {
          return op(x, axis, index.value(), values);
        },
        doc, "dim"_a, "index"_a, py::arg(source));
  }
  bind.both(
      "index_select",
      [](const Variable& x, int axis, const Variable& index) {
        return index_select(x, axis, index.value());
      },
      "The given positions of an axis.", "dim"_a, "index"_a);
  bind.both(
      "index_add",
      [](const Variable& x, int axis, const Variable& index, const Variable& source) {
        return index_add(x, axis, index.value(), source);
      },
      "A copy with `source` added to the given positions of an axis.", "dim"_a, "index"_a,
      "source"_a);
  bind.both(
      "nonzero",
      [](const Variable& x, bool as_tuple) -> py::object {
        const Variable found = nonzero(as_tuple && x.rank() == 0 ? reshape(x, {1}) : x);
        const py::gil_scoped_acquire locked;
        return as_tuple ? py::tuple(py::cast(unbind(found, 1))) : py::cast(found);
      },
      "The coordinates of the elements that are not zero: as rows, or as a tensor for each axis.",
      py::kw_only(), "as_tuple"_a = false);
}

}  // namespace tapegrad::python
