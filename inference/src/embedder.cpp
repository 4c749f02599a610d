#include "tapegrad/inference/embedder.h"

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/data/batching.h"
#include "tapegrad/io/text.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/models/sentence_head.h"
#include "tapegrad/tasks/text_task.h"

namespace tapegrad::inference {
namespace {

std::string with_prompt(const models::SentenceConfig& sentence, const std::string& text) {
  return sentence.lowers_case ? io::lower_case(sentence.prompt + text) : sentence.prompt + text;
}

/// How many tokens at the start of each text are left out of the pooling.
int64_t skipped_tokens(const models::SentenceConfig& sentence, const io::Tokenizer& tokenizer) {
  if (sentence.includes_prompt || sentence.prompt.empty()) return 0;
  return tokenizer.encode(with_prompt(sentence, "")).first.end;
}

}  // namespace

struct Embedder::State {
  Precision precision;
  std::optional<int64_t> batch_size;
  models::Notify warn;
  models::SentenceConfig sentence;
  tasks::Preprocessor preprocessor;
  std::unique_ptr<models::EncoderModel> model;
  std::unique_ptr<models::SentenceHead> head;
  int64_t skipped = skipped_tokens(sentence, preprocessor.tokenizer());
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
  auto head = std::make_unique<models::SentenceHead>(sentence, folder.config.spec().hidden_size,
                                                     folder.path);
  head->to(options.device);
  auto model =
      models::EncoderModel::load(std::move(folder), models::HeadKind::kNone,
                                 models::EncoderModel::HeadWeights::kSaved, messages.notify);
  model->to(options.device);
  state_ = std::make_shared<State>(State{precision, options.batch_size, messages.warn, sentence,
                                         preprocessor, std::move(model), std::move(head)});
}

int64_t Embedder::dimension() const { return state_->head->dimension(); }

Tensor Embedder::operator()(std::span<const data::Example> examples, int64_t* truncated) const {
  const auto& [precision, batch_size, warn, sentence, preprocessor, model, head, skipped] = *state_;
  std::vector<data::Example> texts;
  for (const data::Example& example : examples) {
    require(!example.pair, "embedding takes single texts");
    texts.push_back({.text = with_prompt(sentence, example.text)});
  }
  const std::vector<io::Encoding> inputs = preprocessor.encode(texts);
  const int64_t cut = std::ranges::count(inputs, true, &io::Encoding::truncated);
  if (truncated != nullptr) *truncated += cut;
  preprocessor.warn_of_truncation(warn, "", cut, inputs.size());

  const Recording paused(nullptr);
  const PrecisionScope scope(precision);
  Tensor vectors = Tensor::empty({std::ssize(inputs), dimension()});
  int64_t done = 0;
  for (const auto some : data::batches_by_tokens(inputs, batch_size)) {
    const Variable rows = (*head)(model->encoder(), models::TokenBatch::pack(some), skipped);
    kernels::copy_into(rows.value(), vectors.slice(0, done, done + rows.size(0)));
    done += rows.size(0);
  }
  return vectors;
}

}  // namespace tapegrad::inference
