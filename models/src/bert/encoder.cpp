#include "bert/config.h"
#include "tapegrad/autograd/recompute.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/nn/attention.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/nn/layer_norm.h"
#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::models {
namespace {

// EncoderModel fills the weights, from a file or with initial_weight.
constexpr nn::Init kUninitialized = nn::Init::kNone;

class BertEmbeddings : public nn::Module {
 public:
  explicit BertEmbeddings(const BertConfig& config)
      : padding_position_(config.family->counts_positions_from_padding ? config.pad_token_id
                                                                       : std::nullopt),
        words_(config.vocab_size, config.embedding_size,
               {.padding_index = config.pad_token_id, .init = kUninitialized}),
        positions_(config.max_position_embeddings, config.embedding_size,
                   {.padding_index = padding_position_, .init = kUninitialized}),
        norm_(config.embedding_size, {.epsilon = config.layer_norm_eps}),
        dropout_(config.hidden_dropout_prob) {
    register_module("word_embeddings", words_);
    register_module("position_embeddings", positions_);
    if (config.family->has_token_types) {
      types_.emplace(config.type_vocab_size, config.embedding_size,
                     nn::EmbeddingOptions{.init = kUninitialized});
      register_module("token_type_embeddings", *types_);
    }
    register_module("LayerNorm", norm_);
    register_module("dropout", dropout_);
  }

  Variable operator()(const TokenBatch& batch) const {
    const Call call(*this);
    const auto tokens = [&] {
      return types_ ? words_(batch.ids) + (*types_)(batch.type_ids) : words_(batch.ids);
    };
    return dropout_(norm_(tokens(), positions_(positions_of(batch))));
  }

  const Variable& word_table() const { return words_.weight(); }

 private:
  Tensor positions_of(const TokenBatch& batch) const {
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

  std::optional<int64_t> padding_position_;
  nn::Embedding words_;
  nn::Embedding positions_;
  std::optional<nn::Embedding> types_;
  nn::LayerNorm norm_;
  nn::Dropout dropout_;
};

class BertLayer : public nn::Module {
 public:
  explicit BertLayer(const BertConfig& config)
      : attention_(config.hidden_size, config.num_attention_heads, attention_options(config)),
        attention_norm_(config.hidden_size,
                        residual_norm(config, config.family->drops_attention_output)),
        expand_(config.hidden_size, config.intermediate_size,
                {.activation = config.hidden_act, .init = kUninitialized}),
        contract_(config.intermediate_size, config.hidden_size, {.init = kUninitialized}),
        output_norm_(config.hidden_size, residual_norm(config, /*drops=*/true)) {
    const Family::LayerNames& names = config.family->layer;
    register_module("attention", attention_);
    register_module(names.attention_norm, attention_norm_);
    register_module(names.expand, expand_);
    register_module(names.contract, contract_);
    register_module(names.output_norm, output_norm_);
  }

  /// The next states of `targets`, which are some or all of the tokens in `context`.
  Variable operator()(const nn::Packed& targets, const nn::Packed& context) const {
    const Call call(*this);
    const Variable attended =
        attention_norm_(attention_(targets, context), /*residual=*/targets.rows);
    return output_norm_(contract_(expand_(attended)), /*residual=*/attended);
  }

  void add_lora(const nn::LoraOptions& options) { attention_.add_lora(options); }

 private:
  static nn::MultiheadAttentionOptions attention_options(const BertConfig& config) {
    const auto& [query, key, value, output] = config.family->layer.projections;
    return {.dropout = config.attention_probs_dropout_prob,
            .init = kUninitialized,
            .names = {query, key, value, output}};
  }

  static nn::LayerNormOptions residual_norm(const BertConfig& config, bool drops) {
    return {.epsilon = config.layer_norm_eps, .dropout = drops ? config.hidden_dropout_prob : 0};
  }

  nn::MultiheadAttention attention_;
  nn::LayerNorm attention_norm_;
  nn::Linear expand_;
  nn::Linear contract_;
  nn::LayerNorm output_norm_;
};

class BertEncoder final : public Encoder {
 public:
  BertEncoder(const BertConfig& config, bool with_pooler)
      : max_length_(config.spec().max_length), embeddings_(config) {
    register_module("embeddings", embeddings_);
    if (config.embedding_size != config.hidden_size) {
      register_module("embeddings_project",
                      projection_.emplace(config.embedding_size, config.hidden_size,
                                          nn::LinearOptions{.init = kUninitialized}));
    }
    for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
      register_module(fmt::format("{}.{}", config.family->layer.list, i),
                      *layers_.emplace_back(std::make_shared<BertLayer>(config)));
    }
    if (with_pooler && config.family->has_pooler) {
      const nn::LinearOptions options{.activation = Activation::kTanh, .init = kUninitialized};
      register_module("pooler.dense",
                      pooler_.emplace(config.hidden_size, config.hidden_size, options));
    }
  }

  Variable operator()(const TokenBatch& batch) const override {
    const Call call(*this);
    const nn::Packed x = input_of_last_layer(batch);
    return run_layer(layers_.size() - 1, x, x);
  }

  /// The last layer needs the other tokens only as keys and values.
  Variable first_token_states(const TokenBatch& batch) const override {
    const Call call(*this);
    const nn::Packed x = input_of_last_layer(batch);
    return run_layer(layers_.size() - 1, x.first_tokens(), x);
  }

  const Variable& word_table() const override { return embeddings_.word_table(); }
  const nn::Linear* pooler() const override { return pooler_ ? &*pooler_ : nullptr; }

  void freeze_layers(int64_t count) override {
    require(count >= 0 && count <= std::ssize(layers_), "cannot freeze {} of the model's {} layers",
            count, layers_.size());
    embeddings_.set_requires_grad(false);
    if (projection_) projection_->set_requires_grad(false);
    for (int64_t i = 0; i < count; ++i) layers_[i]->set_requires_grad(false);
  }

  void add_lora(const nn::LoraOptions& options, int64_t first_layer) override {
    require(first_layer < std::ssize(layers_), "LoRA needs a layer that is not frozen");
    freeze_layers(std::ssize(layers_));
    for (size_t i = std::max<int64_t>(first_layer, 0); i < layers_.size(); ++i)
      layers_[i]->add_lora(options);
  }

  void set_gradient_checkpointing(bool on) override { checkpointing_ = on; }

 private:
  Variable run_layer(size_t index, const nn::Packed& targets, const nn::Packed& context) const {
    const std::shared_ptr<BertLayer>& layer = layers_[index];
    if (!checkpointing_) return (*layer)(targets, context);
    const Call call(*layer);  // So that a profile files the second run under the same path.
    return recompute([layer, targets, context] { return (*layer)(targets, context); });
  }

  nn::Packed input_of_last_layer(const TokenBatch& batch) const {
    for (int64_t i = 0; i < batch.sequences.count(); ++i) {
      require(batch.sequences.length(i) <= max_length_,
              "a text has {} tokens, but the model takes at most {}; truncate it with max_length",
              batch.sequences.length(i), max_length_);
    }
    nn::Packed x{embeddings_(batch), batch.sequences};
    if (projection_) x.rows = (*projection_)(x.rows);
    for (size_t i = 0; i + 1 < layers_.size(); ++i) x.rows = run_layer(i, x, x);
    return x;
  }

  int64_t max_length_;
  BertEmbeddings embeddings_;
  std::optional<nn::Linear> projection_;
  std::vector<std::shared_ptr<BertLayer>> layers_;  // Shared, since a tape may outlive the model.
  std::optional<nn::Linear> pooler_;
  bool checkpointing_ = false;
};

}  // namespace

std::unique_ptr<Encoder> BertConfig::make_encoder(bool with_pooler) const {
  return std::make_unique<BertEncoder>(*this, with_pooler);
}

/// With queries of zero, attention is uniform. Its output is so large that LayerNorm all but
/// loses the residual, and the feed-forward block adds nothing.
NamedTensors BertConfig::mean_layer() const {
  constexpr double kGain = 16;
  const Family::LayerNames& names = family->layer;
  const std::string prefix =
      fmt::format("{}.{}.{}.", family->encoder, names.list, num_hidden_layers - 1);
  NamedTensors weights;
  for (const auto& [name, parameter] : BertLayer(*this).named_parameters()) {
    weights[prefix + name] =
        full(parameter.shape(), parameter.rank() == 1 && name.ends_with("weight") ? 1 : 0);
  }
  for (const char* projection : {names.projections[2], names.projections[3]})
    weights.at(fmt::format("{}attention.{}.weight", prefix, projection)) =
        scaled_identity(hidden_size, kGain);
  return weights;
}

/// Matrices are normal around zero, biases and padding rows are zero, and LayerNorm is the
/// identity.
Tensor BertConfig::initial_weight(const std::string& name, const Shape& shape) const {
  if (shape.rank() == 1) return full(shape, name.ends_with("weight") ? 1 : 0);
  Tensor matrix = normal(shape, 0, initializer_range);
  const bool has_padding_row =
      name.ends_with("word_embeddings.weight") ||
      (family->counts_positions_from_padding && name.ends_with("position_embeddings.weight"));
  if (pad_token_id && has_padding_row)
    kernels::copy_into(zeros({}), matrix.select(0, *pad_token_id));
  return matrix;
}

}  // namespace tapegrad::models
