// Python's operators on tensors.

#include <pybind11/typing.h>

#include "ops/binder.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/error.h"
#include "tapegrad/kernels/creation.h"

namespace tapegrad::python {
namespace {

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
  if (Operand::promote(a, b).dtype != DType::kBool)
    throw ValueError("&, |, ^ and ~ are for bool tensors");
  return op(a, b);
}

}  // namespace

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
           {"floordiv", floor_divide},
           {"mod", Arithmetic{remainder}},
           {"pow", power},
           {"xor", [](const Operand&a, const Operand&b) { return bitwise(ne, a, b); }},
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
          "__invert__",
          [](const Variable& x) { return bitwise(eq, x, zeros({}, {.dtype = DType::kBool})); },
          kComputes);
}

}  // namespace tapegrad::python
