// Predictions and embeddings, which tapegrad/pipeline.py wraps.

#include "bindings.h"
#include "tapegrad/inference/embedder.h"
#include "tapegrad/inference/prediction_writer.h"
#include "tapegrad/io/output_guard.h"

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

std::vector<std::string> predict_lines(const Pipeline& pipeline,
                                       const std::vector<data::Example>& examples,
                                       std::optional<int64_t> top_k) {
  using enum Pipeline::Probabilities;
  std::vector<std::string> lines;
  for (const tasks::Prediction& one : pipeline(examples, top_k ? kOfEveryClass : kNo))
    lines.push_back(pipeline.to_json(one, top_k));
  return lines;
}

Variable probabilities(const Pipeline& pipeline, const std::vector<data::Example>& examples) {
  Tensor all = Tensor::empty({std::ssize(examples), std::ssize(pipeline.config().labels)});
  auto* next = all.mutable_data<float>();
  for (const tasks::Prediction& one : pipeline(examples, Pipeline::Probabilities::kOfEveryClass))
    next = std::ranges::copy(one.probabilities, next).out;
  return all;
}

void predict_file(const Pipeline& pipeline, const std::string& model, const io::DataFile& file,
                  const data::ColumnOptions& columns, OutputOptions options, const Notify& notify) {
  validate(options.table());
  if (!columns.label_column_name.empty() || !columns.label_delimiter.empty() ||
      !columns.ignore_labels.empty())
    throw ValueError("prediction reads no labels, and so takes no keyword about them");
  io::OutputGuard guard;
  guard.add_model(model);
  if (!file.is_from_memory()) guard.add_input(file.name(), "the test_file");
  guard.add_output(options.output_file, "output_file");
  guard.check();
  write_predictions(pipeline, pipeline.open(file, columns, data::ExampleReader::Labels::kIgnored),
                    options, {}, {.notify = notify});
}

}  // namespace

/// Results cross as the JSON that the program prints.
void bind_prediction(py::module_& module) {
  bind_predictor<Pipeline>(module, "Pipeline")
      .def("task", &Pipeline::task, kChecksSelf)
      .def("schema", &Pipeline::schema, kChecksSelf)
      .def("text_columns",
           [](const Pipeline& pipeline) { return pipeline.config().finetuning.text_columns; })
      .def("labels", [](const Pipeline& pipeline) { return pipeline.config().labels; })
      .def(
          "labels_are_literals",
          [](const Pipeline& pipeline) { return pipeline.config().finetuning.labels_are_literals; })
      .def("predict", predict_lines, kComputes)
      .def("probabilities", probabilities, kComputes)
      .def(
          "rank",
          [](const Pipeline& pipeline, const std::string& query,
             const std::vector<std::string>& passages, std::optional<int64_t> top_k) {
            std::vector<std::pair<int64_t, std::string>> ranked;
            for (const auto [passage, score] : pipeline.rank(query, passages, top_k))
              ranked.emplace_back(passage, pipeline.to_json({.score = score}));
            return ranked;
          },
          kComputes)
      .def("write_predictions", predict_file, kComputes)
      .def(
          "read",
          [](const Pipeline& pipeline, const io::DataFile& file,
             const data::ColumnOptions& columns) {
            return pipeline.open(file, columns, data::ExampleReader::Labels::kRequired).read_all();
          },
          kReleasesGil)
      .def(
          "evaluate",
          [](const Pipeline& pipeline, const data::Examples& examples) {
            return pipeline.evaluate(examples).to_json();
          },
          kComputes);
  bind_predictor<Embedder>(module, "Embedder")
      .def("dimension", &Embedder::dimension, kChecksSelf)
      .def(
          "embed",
          [](const Embedder& embedder, const std::vector<data::Example>& examples,
             const EmbeddingOptions& options) {
            return Variable(embedder(examples, nullptr, options));
          },
          kComputes);
}

}  // namespace tapegrad::python
