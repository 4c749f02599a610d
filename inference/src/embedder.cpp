#include "tapegrad/inference/embedder.h"

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/data/batching.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/sentence_config.h"
#include "tapegrad/tasks/text_task.h"

namespace tapegrad::inference {

struct Embedder::State {
  Precision precision;
  std::optional<int64_t> batch_size;
  models::Notify warn;
  models::SentenceConfig sentence;
  tasks::Preprocessor preprocessor;
  std::unique_ptr<models::EncoderModel> model;
};

Embedder::Embedder(const std::string& name_or_path, const PipelineOptions& options,
                   const tasks::Messages& messages) {
  const Precision precision = options.checked_precision(messages);
  const PrecisionScope scope(precision);
  io::HubOptions hub = messages.hub_options(options.revision, options.cache_dir);
  hub.parts.insert(io::ModelPart::kSentenceModules);
  auto folder = models::ModelFolder::open(name_or_path, hub, models::purpose_on(options.device));
  const auto sentence = models::SentenceConfig::load(folder.path);
  // sentence-transformers knows nothing of the length that a fine-tuning run recorded.
  if (sentence.has_modules) folder.config.finetuning.max_seq_length.reset();
  const tasks::Preprocessor preprocessor(
      folder, options.max_seq_length ? options.max_seq_length : sentence.max_seq_length);
  auto model =
      models::EncoderModel::load(std::move(folder), models::HeadKind::kNone,
                                 models::EncoderModel::HeadWeights::kSaved, messages.notify);
  model->to(options.device);
  state_ = std::make_shared<State>(State{precision, options.batch_size, messages.warn, sentence,
                                         preprocessor, std::move(model)});
}

int64_t Embedder::dimension() const {
  return std::min(
      std::ssize(state_->sentence.poolings) * state_->model->config().spec().hidden_size,
      state_->sentence.truncate_dim.value_or(INT64_MAX));
}

Tensor Embedder::operator()(std::span<const data::Example> examples, int64_t* truncated) const {
  const auto& [precision, batch_size, warn, sentence, preprocessor, model] = *state_;
  std::vector<data::Example> texts;
  for (const data::Example& example : examples) {
    require(!example.pair, "embedding takes single texts");
    const std::string text = sentence.prompt + example.text;
    texts.push_back({.text = sentence.lowers_case ? io::lower_case(text) : text});
  }
  const std::vector<io::Encoding> inputs = preprocessor.encode(texts);
  const int64_t cut = std::ranges::count(inputs, true, &io::Encoding::truncated);
  if (truncated != nullptr) *truncated += cut;
  preprocessor.warn_of_truncation(warn, "", cut, inputs.size());

  const Recording paused(nullptr);
  const PrecisionScope scope(precision);
  const bool needs_only_first = sentence.poolings == std::vector{models::Pooling::kFirst};
  const int64_t width = model->config().spec().hidden_size;
  Tensor vectors = Tensor::empty({std::ssize(inputs), dimension()});
  std::vector<float> whole(sentence.poolings.size() * width);
  auto* next = vectors.mutable_data<float>();
  for (const auto some : data::batches_by_tokens(inputs, batch_size)) {
    const auto batch = models::TokenBatch::pack(some);
    const Tensor states = tasks::on_host(
        needs_only_first ? model->encoder().first_token_states(batch) : (*model)(batch));
    const Sequences sequences =
        needs_only_first ? Sequences::uniform(std::ssize(some), 1) : batch.sequences;
    for (int64_t i = 0; i < sequences.count(); ++i) {
      const Tensor own = states.slice(0, sequences.start(i), sequences.start(i + 1));
      for (size_t part = 0; part < sentence.poolings.size(); ++part) {
        models::pool(sentence.poolings[part], own, std::span(whole).subspan(part * width, width));
      }
      if (sentence.normalizes) models::normalize(whole);
      next = std::copy_n(whole.begin(), dimension(), next);
    }
  }
  return vectors;
}

}  // namespace tapegrad::inference
