#include "tapegrad/train/pipeline.h"

#include <algorithm>
#include <cmath>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/softmax.h"

namespace tapegrad::train {

Pipeline::Pipeline(const std::string& name_or_path, const PipelineOptions& options,
                   const Callbacks& callbacks)
    : folder_(models::resolve_bert(name_or_path, {.progress = callbacks.on_download})),
      model_(Classifier::from_pretrained(folder_, callbacks.notify)),
      encoder_(folder_, model_->config(), options.max_seq_length),
      batch_size_(options.batch_size),
      notify_(callbacks.notify) {
  require(batch_size_ > 0, "a batch cannot have {} rows", batch_size_);
}

std::vector<Prediction> Pipeline::operator()(std::span<const Example> examples) const {
  const size_t trained = config().text_columns.size();
  for (const Example& example : examples) {
    require(trained == 0 || example.pair.has_value() == (trained == 2),
            "the model was trained on {}", trained == 2 ? "pairs of texts" : "single texts");
  }

  const Recording paused(nullptr);
  std::vector<Prediction> predictions;
  while (!examples.empty()) {
    const auto batch = examples.first(std::min(std::ssize(examples), batch_size_));
    examples = examples.subspan(batch.size());
    const Tensor probabilities =
        softmax((*model_)(models::TokenBatch::pack(encoder_.encode(batch)))).value();
    for (int64_t row = 0; row < probabilities.size(0); ++row) {
      const auto scores = probabilities.select(0, row).to_vector<float>();
      const auto best = std::ranges::max_element(scores);
      require<Error>(std::isfinite(*best), "{}: the model's output is not finite", folder_);
      predictions.push_back({config().labels[best - scores.begin()], *best});
    }
  }
  return predictions;
}

Metrics Pipeline::evaluate(const Examples& examples) const {
  const Recording paused(nullptr);
  return train::evaluate(*model_, LabelledTexts(examples, encoder_, config(), notify_),
                         batch_size_);
}

}  // namespace tapegrad::train
