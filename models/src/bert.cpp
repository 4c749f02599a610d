#include "tapegrad/models/bert.h"

#include "tapegrad/autograd/recompute.h"
#include "tapegrad/core/require.h"
#include "tapegrad/models/reranker.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::models {
namespace {

// BERT's own scheme fills the weights afterwards, if a file does not.
constexpr nn::Init kLater = nn::Init::kNone;

nn::MultiheadAttentionOptions attention_options(const BertConfig& config) {
  const auto& [query, key, value, output] = config.family->layer.projections;
  return {.dropout = config.attention_probs_dropout_prob,
          .init = kLater,
          .names = {query, key, value, output}};
}

nn::LayerNormOptions residual_norm(const BertConfig& config, bool drops) {
  return {.epsilon = config.layer_norm_eps, .dropout = drops ? config.hidden_dropout_prob : 0};
}

}  // namespace

BertModel::Embeddings::Embeddings(const BertConfig& config)
    : padding_position_(config.family->counts_positions_from_padding ? config.pad_token_id
                                                                     : std::nullopt),
      words_(config.vocab_size, config.hidden_size,
             {.padding_index = config.pad_token_id, .init = kLater}),
      positions_(config.max_position_embeddings, config.hidden_size,
                 {.padding_index = padding_position_, .init = kLater}),
      norm_(config.hidden_size, {.epsilon = config.layer_norm_eps}),
      dropout_(config.hidden_dropout_prob) {
  register_module("word_embeddings", words_);
  register_module("position_embeddings", positions_);
  if (config.family->has_token_types) {
    types_.emplace(config.type_vocab_size, config.hidden_size,
                   nn::EmbeddingOptions{.init = kLater});
    register_module("token_type_embeddings", *types_);
  }
  register_module("LayerNorm", norm_);
  register_module("dropout", dropout_);
}

Variable BertModel::Embeddings::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  const auto tokens = [&] {
    return types_ ? words_(batch.ids) + (*types_)(batch.type_ids) : words_(batch.ids);
  };
  return dropout_(norm_(tokens(), positions_(positions_of(batch))));
}

Tensor BertModel::Embeddings::positions_of(const TokenBatch& batch) const {
  if (!padding_position_) return batch.positions;
  const int64_t padding = *padding_position_;
  std::vector<int64_t> positions = batch.ids.to_vector<int64_t>();
  for (int64_t i = 0; i < batch.sequences.count(); ++i) {
    int64_t last = padding;
    for (int64_t& id :
         std::span(positions).subspan(batch.sequences.start(i), batch.sequences.length(i))) {
      id = id == padding ? padding : ++last;
    }
  }
  return Tensor::from(positions);
}

BertModel::EncoderLayer::EncoderLayer(const BertConfig& config)
    : attention_(config.hidden_size, config.num_attention_heads, attention_options(config)),
      attention_norm_(config.hidden_size,
                      residual_norm(config, config.family->drops_attention_output)),
      expand_(config.hidden_size, config.intermediate_size,
              {.activation = config.hidden_act, .init = kLater}),
      contract_(config.intermediate_size, config.hidden_size, {.init = kLater}),
      output_norm_(config.hidden_size, residual_norm(config, /*drops=*/true)) {
  const Family::LayerNames& names = config.family->layer;
  register_module("attention", attention_);
  register_module(names.attention_norm, attention_norm_);
  register_module(names.expand, expand_);
  register_module(names.contract, contract_);
  register_module(names.output_norm, output_norm_);
}

Variable BertModel::EncoderLayer::operator()(const nn::Packed& targets,
                                             const nn::Packed& context) const {
  const Call call(*this);
  const Variable attended =
      attention_norm_(attention_(targets, context), /*residual=*/targets.rows);
  return output_norm_(contract_(expand_(attended)), /*residual=*/attended);
}

BertModel::BertModel(const BertConfig& config, nn::Init init, Pooler pooler)
    : config_(config), embeddings_(config) {
  require(config.num_hidden_layers > 0, "BERT needs at least one layer");
  register_module("embeddings", embeddings_);
  for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
    register_module(fmt::format("{}.{}", config.family->layer.list, i),
                    *layers_.emplace_back(std::make_shared<EncoderLayer>(config)));
  }
  if (pooler == Pooler::kWith && config.family->has_pooler) {
    const nn::LinearOptions options{.activation = Activation::kTanh, .init = kLater};
    register_module("pooler.dense",
                    pooler_.emplace(config.hidden_size, config.hidden_size, options));
  }
  if (init == nn::Init::kRandom) initialize_weights(*this, config);
}

std::unique_ptr<BertModel> BertModel::from_pretrained(const std::string& name_or_path,
                                                      const Notify& notify, Purpose purpose) {
  const std::filesystem::path folder = resolve_bert(name_or_path, {.notify = notify});
  return from_weights(BertConfig::load(folder), BertWeights(folder, purpose), notify);
}

std::unique_ptr<BertModel> BertModel::from_weights(BertConfig config, BertWeights weights,
                                                   const Notify& notify) {
  forget_reranker(config, weights.companions());
  config.architecture = fmt::format("{}Model", config.family->class_prefix);
  auto model = std::make_unique<BertModel>(config, kLater,
                                           weights.has_pooler() ? Pooler::kWith : Pooler::kWithout);
  weights.move_into(*model, fmt::format("{}.", config.family->encoder));
  weights.report_unused(notify);
  model->companions_ = std::move(weights.companions());
  model->eval();
  return model;
}

void BertModel::freeze_layers(int64_t count) {
  require(count >= 0 && count <= std::ssize(layers_), "cannot freeze {} of the model's {} layers",
          count, layers_.size());
  embeddings_.set_requires_grad(false);
  for (int64_t i = 0; i < count; ++i) layers_[i]->set_requires_grad(false);
}

void BertModel::add_lora(const nn::LoraOptions& options, int64_t first_layer) {
  require(first_layer < std::ssize(layers_), "LoRA needs a layer that is not frozen");
  freeze_layers(std::ssize(layers_));
  for (size_t i = std::max<int64_t>(first_layer, 0); i < layers_.size(); ++i)
    layers_[i]->add_lora(options);
}

Variable BertModel::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  const nn::Packed x = input_of_last_layer(batch);
  return run_layer(layers_.size() - 1, x, x);
}

Variable BertModel::first_token_states(const TokenBatch& batch) const {
  const Call call(*this);
  const nn::Packed x = input_of_last_layer(batch);
  return run_layer(layers_.size() - 1, x.first_tokens(), x);
}

Variable BertModel::pool(const Variable& first_token_states) const {
  require(has_pooler(), "this model was saved without a pooler");
  const Call call(*this);
  return (*pooler_)(first_token_states);
}

Variable BertModel::run_layer(size_t index, const nn::Packed& targets,
                              const nn::Packed& context) const {
  const std::shared_ptr<EncoderLayer>& layer = layers_[index];
  if (!checkpointing_) return (*layer)(targets, context);
  const Call call(*layer);  // So that the second run has the same path.
  return recompute([layer, targets, context] { return (*layer)(targets, context); });
}

nn::Packed BertModel::input_of_last_layer(const TokenBatch& batch) const {
  for (int64_t i = 0; i < batch.sequences.count(); ++i) {
    require(batch.sequences.length(i) <= config_.max_length(),
            "a text has {} tokens, but the model takes at most {}; truncate it with max_length",
            batch.sequences.length(i), config_.max_length());
  }
  nn::Packed x{embeddings_(batch), batch.sequences};
  for (size_t i = 0; i + 1 < layers_.size(); ++i) x.rows = run_layer(i, x, x);
  return x;
}

}  // namespace tapegrad::models
