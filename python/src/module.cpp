#include <chrono>

#include "bindings.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::python {
namespace {

void translate_errors(std::exception_ptr pending) {  // NOLINT(performance-unnecessary-value-param)
  // A message may quote a path that is not UTF-8.
  const auto raise = [](PyObject* type, const std::exception& error) {
    py::set_error(type, py::bytes(error.what()).attr("decode")("utf-8", "replace"));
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

void bind_process_state(py::module_& module) {
  module.def("manual_seed", manual_seed, "seed"_a,
             "Restarts all random numbers: new weights, dropout, rand and randn.");
  module.def("get_num_threads", num_threads, "The number of threads that kernels use.");
  module.def("set_num_threads", set_num_threads, "count"_a,
             "Sets the number of threads. It never changes a result.");
  module.def("instruction_set", instruction_set, "The vector instructions in use, such as 'avx2'.");
}

}  // namespace

void check_signals() {
  // Taking the GIL can mean waiting for another thread, so it is done seldom.
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_check;
  if (Clock::now() < next_check) return;
  const py::gil_scoped_acquire locked;
  next_check = Clock::now() + std::chrono::milliseconds(100);
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace tapegrad::python

PYBIND11_MODULE(_C, module) {  // NOLINT(readability-identifier-naming)
  using namespace tapegrad::python;
  module.doc() = "The engine's bindings. Use them through the tapegrad package.";
  module.attr("__version__") = TAPEGRAD_VERSION;
  py::register_local_exception_translator(translate_errors);

  bind_process_state(module);
  TensorClass tensor = bind_tensor(module);
  bind_autograd(module, tensor);
  bind_ops(module, tensor);
  bind_functional(module);
  bind_optim(module);
  bind_models(module);
  bind_train(module);
}
