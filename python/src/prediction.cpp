// Predictions and embeddings, which tapegrad/pipeline.py wraps.

#include "bindings.h"
#include "tapegrad/inference/embedder.h"

namespace tapegrad::python {
namespace {

using namespace inference;

template <class Predictor>
py::class_<Predictor> bind_predictor(py::module_& module, const char* name) {
  return py::class_<Predictor>(module, name)
      .def(py::init([](const std::string& name_or_path, const PipelineOptions& options,
                       const Notify& notify, const Notify& warn) {
        const Computing computing;
        return std::make_unique<Predictor>(
            name_or_path, options,
            tasks::Messages{.notify = notify, .on_download = poll_during_download, .warn = warn});
      }));
}

}  // namespace

/// Results cross as the JSON that the program prints.
void bind_prediction(py::module_& module) {
  bind_predictor<Pipeline>(module, "Pipeline")
      .def("task", &Pipeline::task, kChecksSelf)
      .def("schema", &Pipeline::schema, kChecksSelf)
      .def("text_columns",
           [](const Pipeline& pipeline) { return pipeline.config().finetuning.text_columns; })
      .def(
          "predict",
          [](const Pipeline& pipeline, const std::vector<data::Example>& examples) {
            std::vector<std::string> lines;
            for (const tasks::Prediction& one : pipeline(examples))
              lines.push_back(pipeline.to_json(one));
            return lines;
          },
          kComputes)
      .def(
          "evaluate",
          [](const Pipeline& pipeline, const data::Examples& examples) {
            return pipeline.evaluate(examples).to_json();
          },
          kComputes);
  bind_predictor<Embedder>(module, "Embedder")
      .def(
          "embed",
          [](const Embedder& embedder, const std::vector<data::Example>& examples) {
            return Variable(embedder(examples));
          },
          kComputes);
}

}  // namespace tapegrad::python
