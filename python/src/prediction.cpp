// Predictions and embeddings, which tapegrad/pipeline.py wraps.

#include "bindings.h"
#include "tapegrad/train/embedder.h"

namespace tapegrad::python {
namespace {

using namespace train;

template <class Predictor>
py::class_<Predictor> bind_predictor(py::module_& module, const char* name) {
  return py::class_<Predictor>(module, name)
      .def(py::init([](const std::string& name_or_path, const PipelineOptions& options,
                       const Notify& notify, const Notify& warn) {
        const Computing computing;
        return std::make_unique<Predictor>(
            name_or_path, options,
            Callbacks{.notify = notify, .on_download = poll_during_download, .warn = warn});
      }));
}

}  // namespace

/// Results cross as the JSON that the program prints.
void bind_prediction(py::module_& module) {
  py::class_<PipelineOptions>(module, "PipelineOptions")
      .def(py::init<std::optional<int64_t>, std::optional<int64_t>, Device, Precision>())
      .def_readwrite("group", &PipelineOptions::group)
      .def_readwrite("revision", &PipelineOptions::revision)
      .def_readonly("task_options", &PipelineOptions::task_options);
  bind_predictor<Pipeline>(module, "Pipeline")
      .def("task", [](const Pipeline& pipeline) { return to_string(pipeline.task()); })
      .def("text_columns", [](const Pipeline& pipeline) { return pipeline.config().text_columns; })
      .def(
          "predict",
          [](const Pipeline& pipeline, const std::vector<Example>& examples) {
            std::vector<std::string> lines;
            for (const Prediction& one : pipeline(examples))
              lines.push_back(to_json(one, pipeline.task()));
            return lines;
          },
          kComputes)
      .def(
          "evaluate",
          [](const Pipeline& pipeline, const Examples& examples) {
            return pipeline.evaluate(examples).to_json();
          },
          kComputes);
  bind_predictor<Embedder>(module, "Embedder")
      .def(
          "embed",
          [](const Embedder& embedder, const std::vector<Example>& examples) {
            return Variable(embedder(examples));
          },
          kComputes);
}

}  // namespace tapegrad::python
