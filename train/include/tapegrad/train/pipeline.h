#pragma once

#include "tapegrad/io/hub.h"
#include "tapegrad/models/bert_config.h"
#include "tapegrad/train/evaluation.h"
#include "tapegrad/train/examples.h"
#include "tapegrad/train/prediction.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

struct PipelineOptions {
  /// By default, the length that the model was fine-tuned with.
  std::optional<int64_t> max_seq_length;
  /// The most rows in a batch. Batches are otherwise filled by their number of tokens.
  std::optional<int64_t> batch_size;
  Device device;
  Precision precision = Precision::kAuto;
  TaskOptions task_options;
  /// For a Pipeline: its ranks all pass the same examples, compute a part each, and get the whole
  /// result.
  Group group;
  /// The branch, tag or commit of a hub model.
  std::string revision = io::kMainRevision;
};

class TextTask;

/// A model that has a head, with its tokenizer: texts in, predictions out. Threads may share one.
class Pipeline {
 public:
  /// From a folder or a hub name. Of `callbacks` it uses `notify`, `on_download` and `warn`.
  explicit Pipeline(const std::string& name_or_path, const PipelineOptions& options = {},
                    const Callbacks& callbacks = {});

  const models::BertConfig& config() const;
  TaskKind task() const { return kind_; }

  std::vector<Prediction> operator()(std::span<const Example> examples) const;
  Evaluation evaluate(const Examples& examples) const;

  /// Opens a file as this model reads it.
  ExampleReader open(const std::filesystem::path& path, const ColumnOptions& columns,
                     ExampleReader::Labels labels) const {
    return {path, columns, labels, config().text_columns, kind_};
  }

 private:
  void require_as_trained(std::span<const Example> examples) const;

  TaskKind kind_;
  std::shared_ptr<const TextTask> task_;
  Precision precision_;
  Callbacks callbacks_;
};

}  // namespace tapegrad::train
