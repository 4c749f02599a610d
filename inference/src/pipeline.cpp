#include "tapegrad/inference/pipeline.h"

#include <numeric>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/tasks/catalogue.h"

namespace tapegrad::inference {
namespace {

/// How many of `count` results are kept: all of them for a `top_k` of 0.
int64_t kept_of(size_t count, int64_t top_k) {
  require(top_k >= 0, "{} is {}, but must be at least 0", "top_k"_option, top_k);
  const auto all = static_cast<int64_t>(count);
  return top_k == 0 ? all : std::min(top_k, all);
}

}  // namespace

Precision PipelineOptions::checked_precision(const tasks::Messages& messages) const {
  require(batch_size.value_or(1) > 0, "a batch cannot have {} rows", batch_size.value_or(1));
  return choose_precision(precision, device, Phase::kInference, messages.notify);
}

Pipeline::Pipeline(const std::string& name_or_path, const PipelineOptions& options,
                   const tasks::Messages& messages)
    : precision_(options.checked_precision(messages)), messages_(messages) {
  const PrecisionScope scope(precision_);
  auto folder = models::ModelFolder::open(name_or_path,
                                          messages.hub_options(options.revision, options.cache_dir),
                                          models::purpose_on(options.device));
  tasks::TrainedTask trained = tasks::load_trained(
      std::move(folder), name_or_path, options.max_seq_length,
      {options.task_options, options.batch_size, options.ranks}, messages.notify);
  definition_ = &trained.definition;
  task_ = std::move(trained.task);
  task_->model().to(options.device);
}

const models::ModelConfig& Pipeline::config() const { return task_->config(); }
std::string_view Pipeline::task() const { return definition_->name; }
const data::Schema& Pipeline::schema() const { return definition_->schema; }

std::vector<tasks::Prediction> Pipeline::operator()(std::span<const data::Example> examples,
                                                    Probabilities probabilities) const {
  require_predictions();
  require_as_trained(examples);
  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  std::vector<tasks::Prediction> predictions = probabilities == Probabilities::kNo
                                                   ? task_->predict(examples)
                                                   : task_->predict_probabilities(examples);
  task_->preprocessor().warn_of_truncation(
      messages_.warn, "", std::ranges::count(predictions, true, &tasks::Prediction::truncated),
      predictions.size());
  return predictions;
}

void Pipeline::require_predictions() const {
  require(definition_->instead_of_predicting.empty(), "{}", definition_->instead_of_predicting);
}

std::vector<Pipeline::Ranked> Pipeline::rank(const std::string& query,
                                             std::span<const std::string> passages,
                                             std::optional<int64_t> top_k) const {
  require(schema().target == data::Target::kScore,
          "ranking needs a model that gives one score, but this one is for {}", task());
  const int64_t kept = kept_of(passages.size(), top_k.value_or(0));
  std::vector<data::Example> pairs;
  pairs.reserve(passages.size());
  for (const std::string& passage : passages) pairs.push_back({query, passage});
  std::vector<Ranked> ranked;
  for (const tasks::Prediction& prediction : (*this)(pairs))
    ranked.push_back({std::ssize(ranked), prediction.score});
  std::ranges::stable_sort(ranked, std::greater(), &Ranked::score);
  ranked.resize(kept);
  return ranked;
}

tasks::Evaluation Pipeline::evaluate(const data::Examples& examples) const {
  require_as_trained(examples.rows);
  if (!definition_->pretraining_note.empty() && messages_.notify)
    messages_.notify(std::string(definition_->pretraining_note));
  const tasks::Dataset encoded = task_->encode(examples);
  task_->describe(examples, encoded, messages_);
  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  return task_->evaluate(examples, encoded);
}

std::vector<tasks::Finding> Pipeline::top(const tasks::Prediction& prediction,
                                          int64_t top_k) const {
  const std::vector<float>& scores = prediction.probabilities;
  std::vector<size_t> ids(scores.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto end = ids.begin() + kept_of(ids.size(), top_k);
  std::ranges::partial_sort(ids, end, {}, [&](size_t id) { return std::pair(-scores[id], id); });
  std::vector<tasks::Finding> best;
  for (const size_t id : std::span(ids.begin(), end))
    best.push_back({config().labels[id], scores[id]});
  return best;
}

std::string Pipeline::to_json(const tasks::Prediction& prediction,
                              std::optional<int64_t> top_k) const {
  io::Json json = task_->to_json(prediction);
  if (top_k) {
    for (const tasks::Finding& one : top(prediction, *top_k))
      json["top"].push_back({{"label", one.label}, {"score", one.score}});
  }
  return tasks::to_line(json);
}

std::pair<std::string, std::string> Pipeline::to_cells(const tasks::Prediction& prediction) const {
  return task_->to_cells(prediction);
}

data::ExampleReader Pipeline::open(const std::filesystem::path& path,
                                   const data::ColumnOptions& columns,
                                   data::ExampleReader::Labels labels) const {
  if (labels == data::ExampleReader::Labels::kIgnored) require_predictions();
  const bool is_lines = path == "-" && !columns.imply_a_table();
  return {path, schema(), is_lines ? columns : joined_as_trained(columns), labels,
          config().finetuning.text_columns};
}

data::ExampleReader Pipeline::open(const io::DataFile& file, const data::ColumnOptions& columns,
                                   data::ExampleReader::Labels labels) const {
  if (labels == data::ExampleReader::Labels::kIgnored) require_predictions();
  return {file, schema(), joined_as_trained(columns), labels, config().finetuning.text_columns};
}

data::ColumnOptions Pipeline::joined_as_trained(data::ColumnOptions columns) const {
  const models::FinetuningRecord& record = config().finetuning;
  if (record.joined_columns.empty()) return columns;
  if (columns.text_column_names.empty()) columns.text_column_names = record.joined_columns;
  if (!columns.text_column_delimiter) columns.text_column_delimiter = record.text_column_delimiter;
  return columns;
}

void Pipeline::require_as_trained(std::span<const data::Example> examples) const {
  if (schema().target == data::Target::kSimilarity) return;
  const size_t trained = config().finetuning.text_columns.size();
  for (const data::Example& example : examples) {
    require(trained == 0 || example.pair.has_value() == (trained == 2),
            "the model was trained on {}", trained == 2 ? "pairs of texts" : "single texts");
  }
}

}  // namespace tapegrad::inference
