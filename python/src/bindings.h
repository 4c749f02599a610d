#pragma once

// What all the binding files share: conversions of arguments, and the scopes that release the GIL.

#include <pybind11/functional.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <variant>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/ops/operand.h"

namespace tapegrad::python {

namespace py = pybind11;
using namespace py::literals;

/// Python's Tensor is the engine's Variable.
using TensorClass = py::class_<Variable>;

TensorClass bind_tensor(py::module_& module);
void bind_creation(py::module_& module);
void bind_functional(py::module_& module);
void bind_autograd(py::module_& module, TensorClass& tensor);
void bind_optim(py::module_& module);
void bind_tokenizer(py::module_& module);
void bind_encoding(py::module_& module);
void bind_models(py::module_& module);
void bind_lstm(py::module_& module);
void bind_profiling(py::module_& module);
void bind_distributed(py::module_& module);
void bind_checkpoints(py::module_& module);
void bind_options(py::module_& module);
void bind_train(py::module_& module);
void bind_prediction(py::module_& module);
void bind_whisper(py::module_& module);

/// A copy of an array, a nested list or a number. Python's floats become float32.
Tensor tensor_from(const py::handle& data, std::optional<DType> dtype = {});

/// `source` as a tensor that may be written into `target`. Throws if that would have to be
/// recorded.
Tensor value_to_write(const Variable& target, const Operand& source);
/// Changes a leaf's elements in place, with the same check.
void overwrite(const Variable& target, const Operand& source);

/// Calls `use` with the engine's tape behind Python's, without the GIL and for this thread alone.
void use_tape(const py::handle& tape, const std::function<void(Tape&)>& use);

/// A shape given as `f(2, 3)` or as `f((2, 3))`.
Shape shape_from(const py::args& sizes);

/// Runs Python's signal handlers, and throws what they raise. Call it without the GIL.
void check_signals();

/// A download's progress callback, through which Ctrl-C cancels it.
inline void poll_during_download(std::string_view /*file*/, int64_t /*done*/, int64_t /*total*/) {
  check_signals();
}

/// Python's function for the engine's messages, which it gets without control characters.
struct Notify : std::function<void(const std::string&)> {};

/// Other threads run during this scope.
class Unlocked {
 public:
  Unlocked() : thread_(PyEval_SaveThread()) {}
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* thread_;
};

/// The same, and Ctrl-C ends it. Work that must not be left half done, such as an optimizer's step,
/// is only Unlocked.
struct Computing {
  Computing() : interruptible(check_signals) {}

  Unlocked unlocked;
  InterruptScope interruptible;
};

constexpr py::call_guard<Computing> kComputes;
constexpr py::call_guard<Unlocked> kReleasesGil;

/// For a member function without arguments, where pybind11 would let None through as `self`.
constexpr py::pos_only kChecksSelf{};

using MaybeTensor = std::optional<Variable>;

inline Tensor value_of(const MaybeTensor& x) { return x ? x->value() : Tensor(); }

using TensorsByName = std::map<std::string, Variable>;

inline TensorsByName to_variables(const NamedTensors& tensors) {
  return {tensors.begin(), tensors.end()};
}

inline NamedTensors to_tensors(const TensorsByName& variables) {
  NamedTensors tensors;
  for (const auto& [name, variable] : variables) tensors[name] = variable.value();
  return tensors;
}

}  // namespace tapegrad::python

namespace pybind11::detail {

template <>
struct type_caster<tapegrad::python::Notify> {
  using Plain = std::function<void(const std::string&)>;
  PYBIND11_TYPE_CASTER(tapegrad::python::Notify, make_caster<Plain>::name);

  bool load(handle source, bool /*convert*/) {
    value = {[notify = source.cast<Plain>()](const std::string& message) {
      notify(tapegrad::escape_controls(message));
    }};
    return true;
  }
};

/// A sequence of ints, or one int. It comes back as a tuple.
template <>
struct type_caster<tapegrad::Shape> {
  PYBIND11_TYPE_CASTER(tapegrad::Shape,
                       io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]"));

  bool load(handle source, bool /*convert*/) {
    // Conversion would truncate floats.
    make_caster<std::vector<int64_t>> many;
    if (many.load(source, /*convert=*/false)) {
      value = tapegrad::Shape(cast_op<std::vector<int64_t>&>(many));
      return true;
    }
    make_caster<int64_t> one;
    if (!one.load(source, /*convert=*/false)) return false;
    value = {cast_op<int64_t>(one)};
    return true;
  }

  static handle cast(const tapegrad::Shape& shape, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return tuple(pybind11::cast(std::vector(shape.begin(), shape.end()))).release();
  }
};

/// Its name, such as "cuda:0".
template <>
struct type_caster<tapegrad::Device> {
  PYBIND11_TYPE_CASTER(tapegrad::Device, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<str>(source)) return false;
    value = tapegrad::Device::parse(source.cast<std::string>());
    return true;
  }

  static handle cast(tapegrad::Device device, return_value_policy /*policy*/, handle /*parent*/) {
    return str(to_string(device)).release();
  }
};

/// Its name, such as "tf32".
template <>
struct type_caster<tapegrad::Precision> {
  PYBIND11_TYPE_CASTER(tapegrad::Precision, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<str>(source)) return false;
    value = tapegrad::parse_precision(source.cast<std::string>());
    return true;
  }

  static handle cast(tapegrad::Precision precision, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return str(to_string(precision)).release();
  }
};

/// A tensor, a number or an array.
template <>
struct type_caster<tapegrad::Operand> {
  static constexpr auto name =
      make_caster<tapegrad::Variable>::name + const_name(" | numpy.typing.ArrayLike");
  template <class T>
  using cast_op_type = tapegrad::Operand&;

  bool load(handle source, bool convert) {
    if (source.is_none()) return false;
    // A bool would pass for an integer, and so would an array of one.
    const bool is_data =
        PyBool_Check(source.ptr()) || (PySequence_Check(source.ptr()) && !isinstance<str>(source));
    if (make_caster<tapegrad::Variable> tensor; tensor.load(source, /*convert=*/false)) {
      value.emplace(cast_op<const tapegrad::Variable&>(tensor));
    } else if (PyFloat_Check(source.ptr())) {
      value.emplace(source.cast<double>());
    } else if (make_caster<int64_t> integer; !is_data && integer.load(source, /*convert=*/false)) {
      value.emplace(cast_op<int64_t>(integer));
    } else if (convert && (is_data || hasattr(source, "__array__"))) {
      value.emplace(tapegrad::python::tensor_from(source));
    }
    return value.has_value();
  }

  explicit operator tapegrad::Operand&() { return *value; }

  std::optional<tapegrad::Operand> value;
};

}  // namespace pybind11::detail
