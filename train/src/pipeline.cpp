#include "tapegrad/train/pipeline.h"

#include <algorithm>
#include <cmath>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/softmax.h"
#include "tapegrad/train/batching.h"

namespace tapegrad::train {
namespace {

std::unique_ptr<Classifier> load(const std::filesystem::path& folder,
                                 const PipelineOptions& options, const models::Notify& notify) {
  require_available(options.device, options.precision);
  // Only the CPU's kernels pack weights.
  auto model = Classifier::from_pretrained(
      folder, notify,
      options.device.is_cpu() ? models::Purpose::kInference : models::Purpose::kAny);
  model->to(options.device);
  return model;
}

}  // namespace

Pipeline::Pipeline(const std::string& name_or_path, const PipelineOptions& options,
                   const Callbacks& callbacks)
    : folder_(models::resolve_bert(
          name_or_path, {.progress = callbacks.on_download, .notify = callbacks.notify})),
      model_(load(folder_, options, callbacks.notify)),
      encoder_(folder_, model_->config(), options.max_seq_length),
      batch_size_(options.batch_size),
      precision_(options.precision),
      notify_(callbacks.notify) {
  require_valid_batch_size(batch_size_);
}

std::vector<Prediction> Pipeline::operator()(std::span<const Example> examples) const {
  const size_t trained = config().text_columns.size();
  for (const Example& example : examples) {
    require(trained == 0 || example.pair.has_value() == (trained == 2),
            "the model was trained on {}", trained == 2 ? "pairs of texts" : "single texts");
  }

  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  std::vector<Prediction> predictions;
  const std::vector<io::Encoding> texts = encoder_.encode(examples);
  for (const auto batch : batches_by_tokens(texts, batch_size_)) {
    const Tensor probabilities =
        softmax((*model_)(models::TokenBatch::pack(batch))).value().to(Device());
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
  const PrecisionScope scope(precision_);
  return train::evaluate(*model_, LabelledTexts(examples, encoder_, config(), notify_),
                         batch_size_);
}

}  // namespace tapegrad::train
