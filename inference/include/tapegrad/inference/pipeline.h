#pragma once

#include "tapegrad/data/reader.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/models/model_config.h"
#include "tapegrad/tasks/evaluation.h"
#include "tapegrad/tasks/messages.h"
#include "tapegrad/tasks/options.h"
#include "tapegrad/tasks/prediction.h"
#include "tapegrad/tasks/step.h"

namespace tapegrad::tasks {
class TextTask;
struct TaskDefinition;
}  // namespace tapegrad::tasks

namespace tapegrad::inference {

struct PipelineOptions {
  std::optional<int64_t> max_seq_length;
  std::optional<int64_t> batch_size;
  Device device;
  Precision precision = Precision::kAuto;
  std::string revision = io::kMainRevision;
  /// These two are for a Pipeline only. Its ranks all pass the same examples, compute a part each,
  /// and get the whole result.
  tasks::TaskOptions task_options;
  tasks::Ranks ranks;
  std::filesystem::path cache_dir;

  OptionTable table() {
    return tasks::model_options(revision, cache_dir, max_seq_length, batch_size);
  }
  /// Checks the options, and returns the precision to compute in.
  Precision checked_precision(const tasks::Messages& messages) const;
};

/// A model that has a head, with its tokenizer: texts in, predictions out. Threads may share one.
class Pipeline {
 public:
  /// From a folder or a hub name. The head decides the task.
  explicit Pipeline(const std::string& name_or_path, const PipelineOptions& options = {},
                    const tasks::Messages& messages = {});

  const models::ModelConfig& config() const;
  std::string_view task() const;
  const data::Schema& schema() const;

  enum class Probabilities { kNo, kOfEveryClass };
  std::vector<tasks::Prediction> operator()(std::span<const data::Example> examples,
                                            Probabilities probabilities = Probabilities::kNo) const;
  tasks::Evaluation evaluate(const data::Examples& examples) const;

  struct Ranked {
    int64_t passage;
    float score;
  };
  /// For a reranker: the `top_k` best passages, in order; all of them for 0.
  std::vector<Ranked> rank(const std::string& query, std::span<const std::string> passages,
                           std::optional<int64_t> top_k = {}) const;

  /// The `top_k` likeliest classes of a prediction that has probabilities; all of them for 0.
  std::vector<tasks::Finding> top(const tasks::Prediction& prediction, int64_t top_k) const;
  /// One line, in the form that docs/tasks.md gives for the task. `top_k` adds "top".
  std::string to_json(const tasks::Prediction& prediction, std::optional<int64_t> top_k = {}) const;
  /// The cells "prediction" and "score" of a table.
  std::pair<std::string, std::string> to_cells(const tasks::Prediction& prediction) const;

  /// Opens a file, preferring the columns that the model was trained on.
  data::ExampleReader open(const std::filesystem::path& path, const data::ColumnOptions& columns,
                           data::ExampleReader::Labels labels) const;
  data::ExampleReader open(const io::DataFile& file, const data::ColumnOptions& columns,
                           data::ExampleReader::Labels labels) const;

 private:
  data::ColumnOptions joined_as_trained(data::ColumnOptions columns) const;
  void require_predictions() const;
  void require_as_trained(std::span<const data::Example> examples) const;

  Precision precision_;
  tasks::Messages messages_;
  const tasks::TaskDefinition* definition_;
  std::shared_ptr<const tasks::TextTask> task_;
};

}  // namespace tapegrad::inference
