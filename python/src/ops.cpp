// The ops that PyTorch has both as functions and as methods, and the operators.

#include <pybind11/typing.h>

#include "bindings.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/error.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::python {
namespace {

using Unary = Variable (*)(Variable);
using Binary = std::function<Variable(const Operand&, const Operand&)>;
using Arithmetic = Variable (*)(Operand, Operand);
using MaybeAxes = std::optional<Axes>;

Variable power(const Operand& base, const Operand& exponent) { return pow(base, exponent); }

struct Binder {
  py::module_& module;
  TensorClass& tensor;

  /// Defines `tapegrad.name(input, ...)` and `Tensor.name(...)`.
  template <class Function, class... Arguments>
  void both(const char* name, Function function, const char* doc,
            const Arguments&... arguments) const {
    module.def(name, function, "input"_a, arguments..., kComputes, doc);
    tensor.def(name, function, arguments..., kComputes, doc);
  }
};

/// `x op= y`. On a leaf it writes in place, as `weight -= rate * weight.grad` relies on. Anything
/// that belongs on a tape gets a new tensor instead.
Variable update(const Binary& op, const Variable& x, const Operand& y) {
  if (wants_grad(x) && x.is_leaf()) {
    throw Error("inside a Tape, a leaf that requires a gradient cannot be changed in place");
  }
  if (!x.is_leaf() && !wants_grad(x)) {
    throw Error("a recorded tensor cannot be changed in place while its Tape is not recording");
  }
  Variable result = op(x, y);
  if (!result.is_leaf()) {
    if (x.value().nbytes() == x.value().storage()->bytes()) return result;
    throw Error("inside a Tape, a part of a tensor cannot be changed in place; write x = x op y");
  }
  if (result.shape() != x.shape() || is_floating(result.dtype()) != is_floating(x.dtype())) {
    throw ValueError("the result does not fit in the tensor on the left; write x = x op y");
  }
  overwrite(x, result);
  return x;
}

Variable bitwise(const Binary& op, const Operand& a, const Operand& b) {
  Variable result = op(a, b);
  if (result.dtype() != DType::kBool) throw ValueError("&, |, ^ and ~ are for bool tensors");
  return result;
}

void bind_operators(TensorClass& tensor) {
  const auto forward = [&](const std::string& name, const Binary& op) {
    tensor.def(("__" + name + "__").c_str(),
               [op](const Variable& x, const Operand& y) { return op(x, y); }, py::is_operator(),
               kComputes);
  };
  for (const auto& [name, function] : std::initializer_list<std::pair<std::string, Binary>>{
           {"add", add},
           {"sub", sub},
           {"mul", mul},
           {"truediv", Arithmetic{div}},
           {"pow", power},
           {"and", [](const Operand&a, const Operand&b) { return bitwise(minimum, a, b); }},
           {"or", [](const Operand&a, const Operand&b) { return bitwise(maximum, a, b); }}}) {
    const Binary& op = function;
    forward(name, op);
    tensor.def(("__r" + name + "__").c_str(),
               [op](const Variable& x, const Operand& y) { return op(y, x); }, py::is_operator(),
               kComputes);
    tensor.def(("__i" + name + "__").c_str(),
               [op](const py::object& self, const Operand& y) {
                 const auto x = self.cast<Variable>();
                 Variable result;
                 {
                   const Unlocked unlocked;
                   result = update(op, x, y);
                 }
                 return py::typing::Union<Variable>(
                     result.identity() == x.identity() ? self : py::cast(result));
               },
               py::is_operator());
  }
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Binary>>{
           {"eq", eq}, {"ne", ne}, {"lt", lt}, {"le", le}, {"gt", gt}, {"ge", ge}}) {
    forward(name, op);
  }
  tensor.def("__matmul__", matmul, py::is_operator(), kComputes)
      .def(
          "__rmatmul__", [](const Variable& x, const Variable& y) { return matmul(y, x); },
          py::is_operator(), kComputes)
      .def("__neg__", Unary{neg}, kComputes)
      .def("__abs__", Unary{abs}, kComputes)
      .def(
          "__invert__", [](const Variable& x) { return eq(bitwise(maximum, x, x), 0); }, kComputes);
}

void bind_elementwise(const Binder& bind) {
  for (const auto& [name, op, doc] :
       std::initializer_list<std::tuple<const char*, Unary, const char*>>{
           {"abs", abs, "The absolute value."},
           {"neg", neg, "The negation."},
           {"exp", exp, "The exponential."},
           {"log", log, "The natural logarithm."},
           {"sqrt", sqrt, "The square root."},
           {"rsqrt", rsqrt, "One over the square root."},
           {"tanh", tanh, "The hyperbolic tangent."},
           {"sigmoid", sigmoid, "The logistic function."},
           {"relu", relu, "The positive part."}}) {
    bind.both(name, op, doc);
  }
  bind.both("clone", clone, "A contiguous copy. The gradient passes through it.");
  for (const auto& [name, op, doc] :
       std::initializer_list<std::tuple<const char*, Binary, const char*>>{
           {"add", add, "input + other"},
           {"sub", sub, "input - other"},
           {"mul", mul, "input * other"},
           {"div", Arithmetic{div}, "input / other. Integers give float32."},
           {"pow", power, "input ** other. Integers give float32."},
           {"maximum", maximum, "The larger of each pair."},
           {"minimum", minimum, "The smaller of each pair."},
           {"eq", eq, "input == other"},
           {"ne", ne, "input != other"},
           {"lt", lt, "input < other"},
           {"le", le, "input <= other"},
           {"gt", gt, "input > other"},
           {"ge", ge, "input >= other"}}) {
    bind.both(name, op, doc, "other"_a);
  }
  bind.both("clamp", clamp, "Limits each element to a range.", "min"_a = py::none(),
            "max"_a = py::none());
  bind.both(
      "masked_fill",
      [](const Variable& x, const Variable& mask, const Operand& value) {
        return where(mask, value, x);
      },
      "`value` where the bool `mask` holds, and the input elsewhere.", "mask"_a, "value"_a);
  bind.module.def("where", where, "condition"_a, "input"_a, "other"_a, kComputes,
                  "`input` where the bool `condition` holds, and `other` elsewhere.");
}

/// The values and positions of the maxima along an axis. The gradient goes to the first of equals.
std::pair<Variable, Variable> maxima(const Variable& x, const Variable& ranked, int axis,
                                     bool keepdim) {
  const Variable positions = argmax(ranked, axis, /*keepdim=*/true);
  const Variable values = gather(x, axis, positions.value());
  if (keepdim) return {values, positions};
  return {squeeze(values, axis), squeeze(positions, axis)};
}

Variable variance(const Variable& x, const MaybeAxes& given, int correction, bool keepdim) {
  const Axes axes = given.value_or(Axes());
  const Variable squares = sum(pow(x - mean(x, axes, /*keepdim=*/true), 2), axes, keepdim);
  return squares /
         std::max<int64_t>(x.numel() / std::max<int64_t>(squares.numel(), 1) - correction, 0);
}

Variable log_sum_exp(const Variable& x, const Axes& axes, bool keepdim) {
  Variable peaks = max(x.detach(), axes, /*keepdim=*/true);
  peaks = where(lt(abs(peaks), std::numeric_limits<double>::infinity()), peaks, 0);
  const Variable logs = log(sum(exp(x - peaks), axes, keepdim));
  return logs + reshape(peaks, logs.shape());
}

void bind_reductions(const Binder& bind) {
  using Reduce = Variable (*)(const Variable&, const Axes&, bool);
  const auto dim = "dim"_a = py::none();
  const auto keepdim = "keepdim"_a = false;
  for (const auto& [name, function, doc] :
       std::initializer_list<std::tuple<const char*, Reduce, const char*>>{
           {"sum", sum, "The sum over some axes, or all."},
           {"mean", mean, "The mean over some axes, or all."},
           {"amax", max, "The maximum over some axes, or all. Equal maxima share the gradient."},
           {"amin",
            [](const Variable&x, const Axes&axes, bool keep) { return -max(-x, axes, keep); },
            "The minimum, as amax."},
           {"any",
            [](const Variable&x, const Axes&axes,
               bool keep) { return gt(sum(ne(x, 0), axes, keep), 0); },
            "Whether any element is true."},
           {"all",
            [](const Variable&x, const Axes&axes,
               bool keep) { return eq(sum(eq(x, 0), axes, keep), 0); },
            "Whether every element is true."}}) {
    bind.both(
        name,
        [op = function](const Variable& x, const MaybeAxes& axes, bool keep) {
          return op(x, axes.value_or(Axes()), keep);
        },
        doc, dim, keepdim);
  }
  bind.both(
      "norm",
      [](const Variable& x, const MaybeAxes& axes, bool keep) {
        const Variable squares = sum(x * x, axes.value_or(Axes()), keep);
        const Variable zero = eq(squares, 0);  // Where sqrt's gradient would be infinite.
        return where(zero, 0, sqrt(where(zero, 1, squares)));
      },
      "The L2 norm over some axes, or all.", py::kw_only(), dim, keepdim);
  bind.both("var", variance, "The variance over some axes, or all.", dim, py::kw_only(),
            "correction"_a = 1, keepdim);
  bind.both(
      "std",
      [](const Variable& x, const MaybeAxes& axes, int correction, bool keep) {
        return sqrt(variance(x, axes, correction, keep));
      },
      "The standard deviation over some axes, or all.", dim, py::kw_only(), "correction"_a = 1,
      keepdim);
  bind.both("logsumexp", log_sum_exp, "log(sum(exp(input))) over some axes, without overflow.",
            "dim"_a, keepdim);
  bind.both(
      "argmin",
      [](const Variable& x, std::optional<int> axis, bool keep) {
        return argmax(-x.detach(), axis, keep);
      },
      "The position of the first minimum.", dim, keepdim);
  bind.both("argmax", argmax, "The position of the first maximum.", dim, keepdim);

  const py::object extrema =
      py::module_::import("collections")
          .attr("namedtuple")("Extrema", "values indices", "module"_a = "tapegrad._C");
  bind.module.attr("Extrema") = extrema;
  for (const int sign : {1, -1}) {
    const char* name = sign > 0 ? "max" : "min";
    bind.both(
        name, [sign](const Variable& x) { return max(x * sign) * sign; }, "Of all the elements.");
    bind.both(
        name,
        [sign](const Variable& a, const Variable& b) {
          return sign > 0 ? maximum(a, b) : minimum(a, b);
        },
        "Of each pair.", "other"_a.noconvert());
    const auto along = [sign, type = py::handle(extrema)](const Variable& x, int axis, bool keep) {
      const auto [values, positions] = maxima(x, x.detach() * sign, axis, keep);
      const py::gil_scoped_acquire locked;
      return type(values, positions);
    };
    bind.both(name, along, "Along an axis, as the named tuple (values, indices).", "dim"_a,
              keepdim);
  }
}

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

/// Keeps the elements for which `keep(column - row, offset)`.
Variable triangle(const Variable& x, const Binary& keep, int64_t offset) {
  return where(keep(arange(x.size(-1)) - arange(x.size(-2)).unsqueeze(1), offset), x,
               zeros({}, x.options()));
}

void bind_shapes(const Binder& bind) {
  using Reshape = Variable (*)(const Variable&, const Shape&);
  for (const auto& [name, function, doc] :
       std::initializer_list<std::tuple<const char*, Reshape, const char*>>{
           {"reshape", reshape, "The same elements in another shape, in which one size may be -1."},
           {"view", reshape, "The same as reshape."},
           {"permute", permute, "The axes in another order."},
           {"broadcast_to", broadcast_to,
            "Repeats the input along new axes and those of size 1, without copying."},
           {"expand", expand, "As broadcast_to, with -1 to keep a size."}}) {
    const auto call = [op = function](const Variable& x, const py::args& sizes) {
      const Shape shape = shape_from(sizes);
      const Computing computing;
      return op(x, shape);
    };
    bind.module.def(name, call, "input"_a, doc);
    bind.tensor.def(name, call, doc);
  }
  bind.both("transpose", transpose, "Swaps two axes.", "dim0"_a, "dim1"_a);
  bind.both(
      "tril", [](const Variable& x, int64_t offset) { return triangle(x, le, offset); },
      "Zeros above a diagonal of the last two axes.", "diagonal"_a = 0);
  bind.both(
      "triu", [](const Variable& x, int64_t offset) { return triangle(x, ge, offset); },
      "Zeros below a diagonal of the last two axes.", "diagonal"_a = 0);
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
  bind.both(
      "gather",
      [](const Variable& x, int axis, const Variable& index) {
        return gather(x, axis, index.value());
      },
      "For dim 1 of a matrix, out[i][j] = input[i][index[i][j]].", "dim"_a, "index"_a);
  bind.both(
      "index_select",
      [](const Variable& x, int axis, const Variable& index) {
        return index_select(x, axis, index.value());
      },
      "The given positions of an axis.", "dim"_a, "index"_a);
  bind.module.def("cat", concat, "tensors"_a, "dim"_a = 0, kComputes,
                  "Joins tensors along an axis.");
  bind.module.def("stack", stack, "tensors"_a, "dim"_a = 0, kComputes,
                  "Joins tensors along a new axis.");
  bind.module.def("slice", slice, "input"_a, "dim"_a, "start"_a, "stop"_a, "step"_a,
                  "What indexing with a slice calls.");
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

}  // namespace

void bind_ops(py::module_& module, TensorClass& tensor) {
  const Binder bind{module, tensor};
  bind_operators(tensor);
  bind_elementwise(bind);
  bind_reductions(bind);
  bind_shapes(bind);
  bind.both("matmul", matmul, "The matrix product. Leading axes are batches, and broadcast.",
            "other"_a);
  bind.both("softmax", softmax, "Probabilities along an axis. A line of -inf gives zeros, not NaN.",
            "dim"_a);
  bind.both("log_softmax", log_softmax, "The logarithm of softmax.", "dim"_a);
  module.def("einsum", einsum, "equation"_a, "a"_a, "b"_a, kComputes,
             "Einstein summation of two operands.");
}

}  // namespace tapegrad::python
