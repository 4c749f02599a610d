#include <pybind11/functional.h>

#include <deque>
#include <thread>

#include "bindings.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/autograd/recompute.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/error.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::python {
namespace {

/// A Tape, or the absence of one, as a context manager.
class Scope : public std::enable_shared_from_this<Scope> {
 public:
  explicit Scope(bool records) : records_(records) {}

  std::shared_ptr<Scope> enter() {
    claim();
    open_scopes().emplace_back(shared_from_this(), records_ ? &tape_ : nullptr);
    return shared_from_this();
  }

  void exit() {
    if (open_scopes().empty() || open_scopes().back().scope.get() != this) {
      throw Error(
          "Tape and no_grad blocks must end in reverse order, on the thread that began them");
    }
    open_scopes().pop_back();
    --uses_;
  }

  void backward(const Variable& output, const MaybeTensor& seed) {
    use([&](Tape& tape) { tape.backward(output, value_of(seed)); });
  }

  std::vector<MaybeTensor> gradient(const Variable& output, const std::vector<Variable>& sources,
                                    const MaybeTensor& seed) {
    std::vector<MaybeTensor> gradients;
    use([&](Tape& tape) {
      for (const Tensor& found : tape.gradient(output, sources, value_of(seed)))
        gradients.push_back(found.defined() ? MaybeTensor(found) : std::nullopt);
    });
    return gradients;
  }

  void use(const std::function<void(Tape&)>& action) {
    claim();
    const std::shared_ptr<int> release(&uses_, [](int* uses) { --*uses; });
    const Computing computing;
    action(tape_);
  }

  size_t size() const { return tape_.size(); }

 private:
  /// Owning the scope means that a block which is never closed leaves nothing dangling.
  struct Open {
    Open(std::shared_ptr<Scope> owner, Tape* tape) : scope(std::move(owner)), recording(tape) {}
    std::shared_ptr<Scope> scope;
    Recording recording;
  };

  static std::deque<Open>& open_scopes() {
    thread_local std::deque<Open> scopes;
    return scopes;
  }

  /// Ops run without the GIL, so two threads on one tape would race. Called with the GIL.
  void claim() {
    if (uses_ > 0 && user_ != std::this_thread::get_id())
      throw Error("another thread is using this Tape");
    user_ = std::this_thread::get_id();
    ++uses_;
  }

  Tape tape_;
  bool records_;
  int uses_ = 0;
  std::thread::id user_;
};

struct RowSparseGradient {
  Gradient gradient;
};

using AnyGradient = std::optional<std::variant<Variable, RowSparseGradient>>;

AnyGradient get_grad(const Variable& x) {
  Gradient& grad = x.grad();
  if (!grad.defined()) return std::nullopt;
  if (grad.is_sparse()) return RowSparseGradient{grad};
  return Variable(grad.materialize());
}

void set_grad(const Variable& x, const AnyGradient& given) {
  Gradient grad;
  if (const auto* dense = given ? std::get_if<Variable>(&*given) : nullptr) {
    grad.add(kernels::moved(kernels::converted(dense->value(), x.dtype()), x.device()));
  } else if (given) {
    grad = std::get<RowSparseGradient>(*given).gradient;
  }
  if (grad.defined() && grad.shape() != x.shape()) {
    throw ValueError("a gradient of " + to_string(grad.shape()) + " does not fit a tensor of " +
                     to_string(x.shape()));
  }
  x.grad() = grad;
}

void bind_gradients(py::module_& module, TensorClass& tensor) {
  const auto to_dense = [](const RowSparseGradient& grad) {
    return Variable(grad.gradient.dense());
  };
  const auto scaled = [=](const RowSparseGradient& grad, const Operand& factor) {
    return to_dense(grad) * factor;
  };
  py::class_<RowSparseGradient>(
      module, "RowSparseGradient",
      "The gradient of an embedding table: only the rows that were looked up.")
      .def_property_readonly("is_sparse", [](const RowSparseGradient& /*grad*/) { return true; })
      .def_property_readonly("shape",
                             [](const RowSparseGradient& grad) { return grad.gradient.shape(); })
      .def(
          "indices",
          [](const RowSparseGradient& grad) {
            return Variable(kernels::clone(grad.gradient.ids()));
          },
          "The rows, ascending and distinct.")
      .def(
          "values",
          [](const RowSparseGradient& grad) {
            return Variable(kernels::clone(grad.gradient.scaled_values()));
          },
          "The gradient of each of those rows.")
      .def(
          "norm",
          [=](const RowSparseGradient& grad) {
            return py::cast(Variable(grad.gradient.scaled_values())).attr("norm")();
          },
          "The L2 norm.")
      .def("__mul__", scaled, py::is_operator(), kComputes)
      .def("__rmul__", scaled, py::is_operator(), kComputes)
      .def("__array__",
           [=](const RowSparseGradient& grad, const py::args& args, const py::kwargs& options) {
             return py::cast(to_dense(grad)).attr("__array__")(*args, **options);
           })
      .def("to_dense", to_dense, kComputes, "The gradient as an ordinary tensor.")
      .def(
          "numpy",
          [=](const RowSparseGradient& grad) { return py::cast(to_dense(grad)).attr("numpy")(); },
          "to_dense().numpy()")
      .def("__repr__", [](const RowSparseGradient& grad) {
        return py::str("RowSparseGradient(shape={}, rows={})")
            .format(grad.gradient.shape(), grad.gradient.ids().numel());
      });

  tensor
      .def_property("grad", get_grad, set_grad,
                    "What backward passes have added up for a leaf, or None.")
      .def_property_readonly("is_sparse", [](const Variable& /*x*/) { return false; })
      .def(
          "to_dense", [](const Variable& x) { return x; },
          "The tensor itself, so that any gradient can be asked for it.")
      .def(
          "backward",
          [](const Variable& /*x*/) {
            throw Error(
                "tensors have no graph of their own: compute the loss inside `with tapegrad.Tape() "
                "as tape:`, then call `tape.backward(loss)`");
          },
          "Raises an error that explains Tape.");
}

using PythonBackward = std::function<std::vector<MaybeTensor>(std::vector<MaybeTensor>)>;

Tape::Backward adapt(const std::string& name, PythonBackward backward) {
  return [name, backward = std::move(backward)](std::span<const Tensor> grads, GradSinks sinks) {
    std::vector<MaybeTensor> given;
    for (const Tensor& grad : grads) {
      // Python may change these in place, so none may be shared with another gradient.
      given.push_back(grad.defined()
                          ? MaybeTensor(is_sole_owner(grad) ? grad : kernels::clone(grad))
                          : std::nullopt);
    }
    const std::vector<MaybeTensor> results = backward(std::move(given));
    for (size_t i = 0; i < sinks.size(); ++i) {
      if (!sinks[i] || !results.at(i)) continue;
      if (results[i]->shape() != sinks[i].shape()) {
        throw ValueError(name + ".backward gave a gradient of " + to_string(results[i]->shape()) +
                         " for an input of " + to_string(sinks[i].shape()));
      }
      sinks[i].add(*results[i]);
    }
  };
}

std::vector<Variable> record_function(const std::string& name, const std::vector<Variable>& outputs,
                                      const std::vector<Variable>& inputs,
                                      const std::optional<PythonBackward>& backward) {
  std::vector<Tensor> values;
  values.reserve(outputs.size());
  for (const Variable& output : outputs) values.push_back(output.value());
  return record_outputs(name.c_str(), values, inputs, backward ? adapt(name, *backward) : nullptr);
}

}  // namespace

void use_tape(const py::handle& tape, const std::function<void(Tape&)>& use) {
  tape.cast<Scope&>().use(use);
}

void bind_autograd(py::module_& module, TensorClass& tensor) {
  py::class_<Scope, std::shared_ptr<Scope>>(
      module, "Tape",
      "Records the ops in its `with` block, on this thread. Outside a tape, nothing is recorded.")
      .def(py::init([] { return std::make_shared<Scope>(/*records=*/true); }))
      .def_static("_paused", [] { return std::make_shared<Scope>(/*records=*/false); })
      .def("__enter__", &Scope::enter, kChecksSelf)
      .def("__exit__", [](Scope& scope, py::handle /*type*/, py::handle /*error*/,
                          py::handle /*trace*/) { scope.exit(); })
      .def("__len__", &Scope::size, kChecksSelf)
      .def("backward", &Scope::backward, "output"_a, "gradient"_a = py::none(),
           "Adds the gradient of `output` to the grad of each leaf, and empties the tape.\n\n"
           "`gradient` is that of `output`, and is needed unless it has one element.")
      .def(
          "gradient",
          [](Scope& scope, const Variable& output, const Variable& source,
             const MaybeTensor& seed) { return scope.gradient(output, {source}, seed)[0]; },
          "output"_a, "sources"_a.noconvert(), "gradient"_a = py::none(),
          "The gradient of `output` with respect to a recorded tensor, leaf or not, or None if it "
          "does not depend on that.\n\nNo grad is touched, and the tape is emptied.")
      .def("gradient", &Scope::gradient, "output"_a, "sources"_a, "gradient"_a = py::none(),
           "The same for several tensors, as a list.");
  bind_gradients(module, tensor);

  py::class_<Saved>(module, "Saved", "A tensor kept for backward, which notices if it is changed.")
      .def(py::init([](const Variable& x) { return Saved(x.value()); }))
      .def("get", [](const Saved& saved) { return Variable(*saved); });
  module.def("wants_grad", [](const Variable& x) { return wants_grad(x); });
  module.def("record_function", record_function, "name"_a, "outputs"_a, "inputs"_a, "backward"_a);
  module.def("recompute", py::overload_cast<std::function<std::vector<Variable>()>>(recompute));
  module.def("gradcheck",
             [](const std::function<Variable()>& function, const std::vector<Variable>& inputs,
                double eps, double atol, double rtol) {
               gradcheck([&](const std::vector<Variable>& /*inputs*/) { return function(); },
                         inputs, {.eps = eps, .atol = atol, .rtol = rtol});
             });
}

}  // namespace tapegrad::python
