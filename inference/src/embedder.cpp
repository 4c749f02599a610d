#include "tapegrad/inference/embedder.h"

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/data/batching.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/views.h"
#include "tapegrad/tasks/text_task.h"

namespace tapegrad::inference {

struct Embedder::State {
  Precision precision;
  std::optional<int64_t> batch_size;
  models::Notify warn;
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
  folder.read_sentence_files(models::HeadKind::kEmbedding);
  const tasks::Preprocessor preprocessor(folder, options.max_seq_length);
  auto model =
      models::EncoderModel::load(std::move(folder), models::HeadKind::kEmbedding,
                                 models::EncoderModel::HeadWeights::kSaved, messages.notify);
  model->to(options.device);
  state_ = std::make_shared<State>(
      State{precision, options.batch_size, messages.warn, preprocessor, std::move(model)});
}

int64_t Embedder::dimension(EmbeddingOptions options) const {
  const models::SentenceHead& head = state_->model->modules();
  validate(options.table());
  head.config().choose_prompt(options.prompt, options.prompt_name);
  require(options.truncate_dim <= head.dimension(), "{} is {}, but the vectors have {} numbers",
          "truncate_dim"_option, options.truncate_dim.value_or(0), head.dimension());
  return options.truncate_dim.value_or(head.truncated_dimension());
}

Tensor Embedder::operator()(std::span<const data::Example> examples, int64_t* truncated,
                            const EmbeddingOptions& options) const {
  const auto& [precision, batch_size, warn, preprocessor, model] = *state_;
  Tensor vectors = Tensor::empty({std::ssize(examples), dimension(options)});
  const models::SentenceConfig& sentence = model->modules().config();
  const std::string prompt = sentence.choose_prompt(options.prompt, options.prompt_name);
  std::vector<data::Example> texts;
  for (const data::Example& example : examples) {
    require(!example.pair, "embedding takes single texts");
    texts.push_back({.text = sentence.with_prompt(prompt, example.text)});
  }
  const std::vector<io::Encoding> inputs = preprocessor.encode(texts);
  const int64_t cut = std::ranges::count(inputs, true, &io::Encoding::truncated);
  if (truncated != nullptr) *truncated += cut;
  preprocessor.warn_of_truncation(warn, "", cut, inputs.size());

  const Recording paused(nullptr);
  const PrecisionScope scope(precision);
  const int64_t skipped = sentence.skipped_tokens(prompt, preprocessor.tokenizer());
  int64_t done = 0;
  for (const auto some : data::batches_by_tokens(inputs, batch_size)) {
    Variable rows = model->modules()(model->encoder(), models::TokenBatch::pack(some),
                                     std::vector(some.size(), skipped));
    rows = slice(rows, 1, 0, vectors.size(1));
    if (options.normalize_embeddings) rows = models::normalize(rows);
    kernels::copy_into(rows.value(), vectors.slice(0, done, done + rows.size(0)));
    done += rows.size(0);
  }
  return vectors;
}

}  // namespace tapegrad::inference
