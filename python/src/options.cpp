// The structs of options. Their tables give Python its keywords.

#include "bindings.h"
#include "tapegrad/inference/embedder.h"
#include "tapegrad/inference/prediction_writer.h"
#include "tapegrad/train/finetune.h"
#include "tapegrad/train/unknown_options.h"

namespace tapegrad::python {
namespace {

template <class T>
void assign(T& field, const py::object& value) {
  field = value.cast<T>();
}

/// A list of labels may hold numbers and booleans.
void assign(std::vector<std::string>& field, const py::object& value) {
  if (py::isinstance<py::str>(value)) {
    field = {value.cast<std::string>()};
    return;
  }
  if (!py::isinstance<py::iterable>(value)) throw py::cast_error();
  field.clear();
  for (const py::handle item : value) field.push_back(py::str(item));
}

/// True stands for the flag without a value.
void assign(std::optional<std::filesystem::path>& field, const py::object& value) {
  field.reset();
  if (py::bool_(value))
    field = py::isinstance<py::bool_>(value) ? "" : value.cast<std::filesystem::path>();
}

std::string annotation(bool* /*field*/) { return "bool"; }
std::string annotation(std::integral auto* /*field*/) { return "int"; }
std::string annotation(double* /*field*/) { return "float"; }
std::string annotation(std::string* /*field*/) { return "str"; }
std::string annotation(std::vector<std::string>* /*field*/) { return "str | Sequence[object]"; }
std::string annotation(std::filesystem::path* /*field*/) { return "str | os.PathLike[str]"; }
template <class T>
std::string annotation(std::optional<T>* /*field*/) {
  return annotation(static_cast<T*>(nullptr)) +
         (std::is_same_v<T, std::filesystem::path> ? " | bool | None" : " | None");
}

/// Returns false if there is no such option.
bool set_option(const OptionTable& table, const std::string& name, const py::object& value) try {
  const auto option = std::ranges::find_if(table, [&](const Option& one) {
    return one.name == name || (one.alias == name && !name.empty());
  });
  if (option == table.end()) return false;
  std::visit([&](auto* field) { assign(*field, value); }, option->field);
  return true;
} catch (const py::cast_error&) {
  throw py::type_error(name + " cannot be " + std::string(py::repr(value)));
}

/// Each option's type, by name, for scripts/keywords.py.
py::dict annotations(const OptionTable& table) {
  py::dict types;
  for (const Option& option : table) {
    types[py::str(option.name)] =
        std::visit([](auto* field) { return annotation(field); }, option.field);
  }
  return types;
}

template <class Options>
py::class_<Options> bind_table(py::module_& module, const char* name) {
  return py::class_<Options>(module, name)
      .def(py::init())
      .def("set", [](Options& options, const std::string& key,
                     const py::object& value) { return set_option(options.table(), key, value); })
      .def_static("annotations", [] { return annotations(Options().table()); });
}

}  // namespace

void bind_options(py::module_& module) {
  using inference::PipelineOptions;
  using train::FinetuneOptions;
  bind_table<data::ColumnOptions>(module, "ColumnOptions");
  bind_table<tasks::TaskOptions>(module, "TaskOptions");
  bind_table<inference::EmbeddingOptions>(module, "EmbeddingOptions");
  bind_table<inference::OutputOptions>(module, "OutputOptions")
      .def_readwrite("output_file", &inference::OutputOptions::output_file);
  bind_table<FinetuneOptions>(module, "FinetuneOptions")
      .def_readwrite("will_predict", &FinetuneOptions::will_predict)
      .def_readwrite("frozen_parameters", &FinetuneOptions::frozen_parameters)
      .def("predictions_file",
           [](const FinetuneOptions& options) { return options.output.predictions_file(); })
      .def("test_columns",
           [](const FinetuneOptions& options) { return options.columns.without_labels(); })
      .def("guard",
           [](const FinetuneOptions& options, const std::vector<std::filesystem::path>& inputs,
              const std::filesystem::path& predictions) {
             io::OutputGuard guard = train::guard_of(options);
             for (const auto& input : inputs) guard.add_input(input, "the data");
             guard.add_output(predictions, "output_file");
             guard.check();
           })
      .def(py::init([](const std::string& model, const std::filesystem::path& output_dir,
                       Device device, Precision precision, const train::Group& group,
                       const std::string& command) {
        return FinetuneOptions{.model_name_or_path = model,
                               .training = {.precision = precision},
                               .output = {output_dir},
                               .device = device,
                               .group = group,
                               .command = command};
      }));
  py::class_<PipelineOptions>(module, "PipelineOptions")
      .def(py::init([](std::optional<int64_t> max_seq_length, std::optional<int64_t> batch_size,
                       Device device, Precision precision, const std::string& revision,
                       const std::filesystem::path& cache_dir, const train::Group& group) {
        return PipelineOptions{max_seq_length, batch_size, group.own(device), precision,
                               revision,       {},         group.ranks(),     cache_dir};
      }))
      .def_readonly("task_options", &PipelineOptions::task_options);
  module.def("excuse_unknown_option",
             [](const std::string& name, bool is_off, const std::vector<std::string>& known) {
               return train::excuse_unknown_option(name, is_off, known);
             });
}

}  // namespace tapegrad::python
