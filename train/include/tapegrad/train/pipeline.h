#pragma once

#include "tapegrad/train/classification.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

struct Prediction {
  std::string label;
  /// The label's probability.
  float score;
};

struct PipelineOptions {
  /// By default, the length that the model was fine-tuned with.
  std::optional<int64_t> max_seq_length;
  /// The most rows in a batch. Batches are otherwise filled by their number of tokens.
  std::optional<int64_t> batch_size;
  Device device;
  Precision precision = Precision::kFloat32;
};

/// A fine-tuned classifier with its tokenizer: texts in, labels out. Threads may share one.
class Pipeline {
 public:
  /// From a folder or a hub name. Of `callbacks` it uses `notify` and `on_download`.
  explicit Pipeline(const std::string& name_or_path, const PipelineOptions& options = {},
                    const Callbacks& callbacks = {});

  const models::BertConfig& config() const { return model_->config(); }

  std::vector<Prediction> operator()(std::span<const Example> examples) const;
  Metrics evaluate(const Examples& examples) const;

 private:
  std::filesystem::path folder_;
  std::unique_ptr<Classifier> model_;
  TextEncoder encoder_;
  std::optional<int64_t> batch_size_;
  Precision precision_;
  models::Notify notify_;
};

}  // namespace tapegrad::train
