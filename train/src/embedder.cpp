#include "tapegrad/train/embedder.h"

#include <cmath>

#include "sentence_config.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tasks/text_task.h"

namespace tapegrad::train {
namespace {

/// `states` is one text's [tokens, width].
void pool(Pooling pooling, const Tensor& states, std::span<float> out) {
  const int64_t count = states.size(0);
  const auto token = [&](int64_t i) { return states.data<float>() + i * out.size(); };
  if (pooling == Pooling::kFirst || pooling == Pooling::kLast || pooling == Pooling::kMax) {
    std::copy_n(token(pooling == Pooling::kLast ? count - 1 : 0), out.size(), out.begin());
    for (int64_t i = 1; pooling == Pooling::kMax && i < count; ++i) {
      std::transform(out.begin(), out.end(), token(i), out.begin(), std::ranges::max);
    }
    return;
  }
  std::ranges::fill(out, 0);
  float total = 0;
  for (int64_t i = 0; i < count; ++i) {
    const float weight = pooling == Pooling::kWeightedMean ? static_cast<float>(i + 1) : 1;
    const float* state = token(i);
    for (size_t j = 0; j < out.size(); ++j) out[j] += weight * state[j];
    total += weight;
  }
  for (float& x : out) x /= pooling == Pooling::kMeanOverRoot ? std::sqrt(total) : total;
}

void normalize(std::span<float> vector) {
  double squares = 0;
  for (const double x : vector) squares += x * x;
  const double norm = std::max(std::sqrt(squares), 1e-12);
  for (float& x : vector) x = static_cast<float>(x / norm);
}

/// The length of a fine-tuning run is nothing to sentence-transformers.
models::BertConfig config_for_embedding(models::BertConfig config, const SentenceConfig& sentence) {
  if (sentence.has_modules) config.max_seq_length.reset();
  return config;
}

}  // namespace

struct Embedder::State {
  State(const std::filesystem::path& folder, const PipelineOptions& chosen,
        const Callbacks& callbacks)
      : options(chosen),
        warn(callbacks.warn),
        sentence(SentenceConfig::load(folder)),
        model(models::BertModel::from_pretrained(folder, callbacks.notify,
                                                 models::purpose_on(chosen.device))),
        encoder(folder, config_for_embedding(model->config(), sentence),
                chosen.max_seq_length ? chosen.max_seq_length : sentence.max_seq_length) {
    model->to(options.device);
  }

  PipelineOptions options;
  models::Notify warn;
  SentenceConfig sentence;
  std::unique_ptr<models::BertModel> model;
  TextEncoder encoder;
};

Embedder::Embedder(const std::string& name_or_path, const PipelineOptions& options,
                   const Callbacks& callbacks) {
  PipelineOptions chosen = options;
  chosen.precision =
      choose_precision(options.precision, options.device, Phase::kInference, callbacks.notify);
  const PrecisionScope scope(chosen.precision);
  require_valid_batch_size(options.batch_size);
  io::HubOptions hub{
      .revision = options.revision, .progress = callbacks.on_download, .notify = callbacks.notify};
  hub.parts.insert(io::ModelPart::kSentenceModules);
  state_ = std::make_shared<State>(models::resolve_bert(name_or_path, hub), chosen, callbacks);
}

int64_t Embedder::dimension() const {
  return std::min(std::ssize(state_->sentence.poolings) * state_->model->config().hidden_size,
                  state_->sentence.truncate_dim.value_or(INT64_MAX));
}

Tensor Embedder::operator()(std::span<const Example> examples, int64_t* truncated) const {
  const auto& [options, warn, sentence, model, encoder] = *state_;
  std::vector<Example> texts;
  for (const Example& example : examples) {
    require(!example.pair, "embedding takes single texts");
    const std::string text = sentence.prompt + example.text;
    texts.push_back({.text = sentence.lowers_case ? io::lower_case(text) : text});
  }
  const std::vector<io::Encoding> inputs = encoder.encode(texts);
  const int64_t cut = std::ranges::count(inputs, true, &io::Encoding::truncated);
  if (truncated != nullptr) *truncated += cut;
  warn_of_cuts(warn, "", cut, inputs.size(), encoder.max_length());

  const Recording paused(nullptr);
  const PrecisionScope scope(options.precision);
  const bool needs_only_first = sentence.poolings == std::vector{Pooling::kFirst};
  const int64_t width = model->config().hidden_size;
  Tensor vectors = Tensor::empty({std::ssize(inputs), dimension()});
  std::vector<float> whole(sentence.poolings.size() * width);
  auto* next = vectors.mutable_data<float>();
  for (const auto some : batches_by_tokens(inputs, options.batch_size)) {
    const auto batch = models::TokenBatch::pack(some);
    const Tensor states =
        on_host(needs_only_first ? model->first_token_states(batch) : (*model)(batch));
    const Sequences sequences =
        needs_only_first ? Sequences::uniform(std::ssize(some), 1) : batch.sequences;
    for (int64_t i = 0; i < sequences.count(); ++i) {
      const Tensor own = states.slice(0, sequences.start(i), sequences.start(i + 1));
      for (size_t part = 0; part < sentence.poolings.size(); ++part) {
        pool(sentence.poolings[part], own, std::span(whole).subspan(part * width, width));
      }
      if (sentence.normalizes) normalize(whole);
      next = std::copy_n(whole.begin(), dimension(), next);
    }
  }
  return vectors;
}

}  // namespace tapegrad::train
