#include <cxxabi.h>
#include <unistd.h>

#include <chrono>

#include "bindings.h"
#include "ops/binder.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::python {
namespace {

void translate_errors(std::exception_ptr pending) {  // NOLINT(performance-unnecessary-value-param)
  // A message may quote a path that is not UTF-8.
  const auto raise = [](PyObject* type, const std::exception& error) {
    py::set_error(type,
                  py::bytes(escape_controls(error.what())).attr("decode")("utf-8", "replace"));
  };
  try {
    if (pending) std::rethrow_exception(pending);
  } catch (const ValueError& error) {
    raise(PyExc_ValueError, error);
  } catch (const IndexError& error) {
    raise(PyExc_IndexError, error);
  } catch (const FileNotFoundError& error) {
    raise(PyExc_FileNotFoundError, error);
  } catch (const IoError& error) {
    raise(PyExc_OSError, error);
  } catch (const std::filesystem::filesystem_error& error) {
    raise(PyExc_OSError, error);
  } catch (const OutOfMemoryError& error) {
    raise(PyExc_MemoryError, error);
  }
}

/// While Python exits, it kills a daemon thread that asks for the GIL, by unwinding its stack. That
/// would abort the process in a destructor or a parallel loop, so the thread sleeps to the end
/// instead.
template <class Action>
void unless_python_exits(const Action& takes_gil) {
  try {
    takes_gil();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

/// The default reduction of a pybind11 object aborts the process under the oldest pickle protocols.
void refuse_pickling(const py::handle& type) {
  if (type.attr("__dict__").contains("__reduce__")) return;
  const auto refuse = [kind =
                           type.attr("__name__").cast<std::string>()](const py::object& /*self*/) {
    throw py::type_error("the engine's " + kind +
                         " cannot be pickled or copied; use state_dict() or a checkpoint");
  };
  type.attr("__reduce__") = py::cpp_function(refuse, py::name("__reduce__"), py::is_method(type));
}

/// For an object that __new__ made and no __init__ filled, pybind11 would allocate raw memory
/// through this hook, and pass it off as the C++ object.
void refuse_uninitialized_objects(py::detail::type_info& type) {
  type.operator_new = [](size_t /*bytes*/) -> void* {
    throw py::type_error("the object is not initialized: its __init__ was never called");
  };
}

void guard_classes(const py::module_& module) {
  for (const auto& [name, type] : py::dict(module.attr("__dict__"))) {
    if (!PyType_Check(type.ptr())) continue;
    if (auto* info = py::detail::get_type_info(reinterpret_cast<PyTypeObject*>(type.ptr()))) {
      refuse_pickling(type);
      refuse_uninitialized_objects(*info);
    }
  }
}

void bind_process_state(py::module_& module) {
  module.def("manual_seed", manual_seed, "seed"_a,
             "Restarts all random numbers: new weights, dropout, rand and randn.");
  module.def("get_num_threads", num_threads, "The number of threads that kernels use.");
  module.def("set_num_threads", set_num_threads, "count"_a,
             "Sets the number of threads. It never changes a result.");
  module.def("cuda_device_count", cuda_device_count, kReleasesGil);
  module.def("exchange_precision", PrecisionScope::exchange);
  module.def("instruction_set", instruction_set, "The vector instructions in use, such as 'avx2'.");
}

}  // namespace

Unlocked::~Unlocked() {
  unless_python_exits([&] { PyEval_RestoreThread(thread_); });
}

void check_signals() {
  // Taking the GIL can mean waiting for another thread, so it is done seldom.
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_check;
  if (Clock::now() < next_check) return;
  std::optional<py::gil_scoped_acquire> locked;
  unless_python_exits([&] { locked.emplace(); });
  next_check = Clock::now() + std::chrono::milliseconds(100);
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace tapegrad::python

PYBIND11_MODULE(_C, module) {  // NOLINT(readability-identifier-naming)
  using namespace tapegrad::python;
  module.doc() = "The engine's bindings. Use them through the tapegrad package.";
  module.attr("__version__") = TAPEGRAD_VERSION;
  module.attr("__all__") = py::list();
  py::register_local_exception_translator(translate_errors);

  bind_process_state(module);
  TensorClass tensor = bind_tensor(module);
  bind_creation(module);
  bind_autograd(module, tensor);
  bind_operators(tensor);
  bind_arithmetic({module, tensor});
  bind_reductions({module, tensor});
  bind_indexing({module, tensor});
  bind_shapes({module, tensor});
  bind_functional(module);
  bind_optim(module);
  bind_tokenizer(module);
  bind_encoding(module);
  bind_models(module);
  bind_lstm(module);
  bind_profiling(module);
  bind_distributed(module);
  bind_checkpoints(module);
  bind_options(module);
  bind_train(module);
  bind_prediction(module);
  bind_whisper(module);
  guard_classes(module);
}
