#pragma once

// For the ops that PyTorch has both as functions and as methods, and the operators.

#include "bindings.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::python {

using Unary = Variable (*)(Variable);
using Binary = std::function<Variable(const Operand&, const Operand&)>;
using Arithmetic = Variable (*)(Operand, Operand);

inline Variable power(const Operand& base, const Operand& exponent) { return pow(base, exponent); }

struct Binder {
  py::module_& module;
  TensorClass& tensor;

  /// Defines `tapegrad.name(input, ...)` and `Tensor.name(...)`.
  template <class Function, class... Arguments>
  void both(const char* name, Function function, const char* doc,
            const Arguments&... arguments) const {
    alone(name, function, doc, "input"_a, arguments...);
    tensor.def(name, function, arguments..., kComputes, doc);
  }

  /// Defines only `tapegrad.name(...)`.
  template <class Function, class... Arguments>
  void alone(const char* name, const Function& function, const char* doc,
             const Arguments&... arguments) const {
    module.def(name, function, arguments..., kComputes, doc);
    export_name(name);
  }

  /// The package imports whatever is in `__all__`.
  void export_name(const char* name) const {
    py::list names = module.attr("__all__");
    if (!names.contains(name)) names.append(name);
  }
};

// Each is in the file of its name.
void bind_operators(TensorClass& tensor);
void bind_arithmetic(const Binder& bind);
void bind_reductions(const Binder& bind);
void bind_indexing(const Binder& bind);
void bind_shapes(const Binder& bind);

}  // namespace tapegrad::python
