#include <cmath>

#include "layered_encoder.h"
#include "modernbert/config.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/nn/layer_norm.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {
namespace {

struct LayerAngles {
  RotaryAngles global;
  RotaryAngles local;
};

nn::LayerNormOptions modern_norm(const ModernBertConfig& config) {
  return {.epsilon = config.norm_eps, .bias = config.norm_bias};
}

class ModernBertAttention : public nn::Module {
 public:
  ModernBertAttention(const ModernBertConfig& config, bool is_global)
      : heads_(config.num_attention_heads),
        window_(is_global ? std::nullopt : std::optional(config.local_attention / 2)),
        probability_(config.attention_dropout),
        input_(config.hidden_size, 3 * config.hidden_size,
               {.bias = config.attention_bias, .init = kUninitialized}),
        output_(config.hidden_size, config.hidden_size,
                {.bias = config.attention_bias, .init = kUninitialized}),
        dropout_(config.attention_dropout) {
    register_module("Wqkv", input_);
    register_module("Wo", output_);
    register_module("out_drop", dropout_);
  }

  Variable operator()(const nn::Packed& x, Wanted wanted, const LayerAngles& both) const {
    const Call call(*this);
    const int64_t width = x.rows.size(1);
    const std::vector<Variable> qkv =
        split(reshape(input_(x.rows), {x.rows.size(0), 3 * heads_, width / heads_}),
              {heads_, heads_, heads_}, /*axis=*/1);
    const RotaryAngles& angles = window_ ? both.local : both.global;
    const nn::Packed queries =
        select_tokens({rotary_embedding(qkv[0], angles), x.sequences}, wanted);
    const Variable context = nn::AttentionLog::attend(
        queries.rows, rotary_embedding(qkv[1], angles), qkv[2], queries.sequences, x.sequences,
        {.dropout = training() ? probability_ : 0, .window = window_});
    return dropout_(output_(reshape(context, {context.size(0), width})));
  }

  void add_lora(const nn::LoraOptions& options) { input_.add_lora(options); }

 private:
  int64_t heads_;
  std::optional<int64_t> window_;
  double probability_;
  nn::Linear input_;
  nn::Linear output_;
  nn::Dropout dropout_;
};

class ModernBertMlp : public nn::Module {
 public:
  explicit ModernBertMlp(const ModernBertConfig& config)
      : activation_(config.hidden_activation),
        expand_(config.hidden_size, 2 * config.intermediate_size,
                {.bias = config.mlp_bias, .init = kUninitialized}),
        dropout_(config.mlp_dropout),
        contract_(config.intermediate_size, config.hidden_size,
                  {.bias = config.mlp_bias, .init = kUninitialized}) {
    register_module("Wi", expand_);
    register_module("drop", dropout_);
    register_module("Wo", contract_);
  }

  Variable operator()(const Variable& x) const {
    const Call call(*this);
    const Variable hidden = dropout_(gated(expand_(x), activation_));
    // Gating makes outliers so large that 8 bits here would give gradients an error of 40%.
    const Precision outer = PrecisionScope::current();
    const bool widens = outer == Precision::kInt8 && Tape::current() != nullptr;
    const PrecisionScope scope(widens ? Precision::kInt16 : outer);
    return contract_(hidden);
  }

 private:
  Activation activation_;
  nn::Linear expand_;
  nn::Dropout dropout_;
  nn::Linear contract_;
};

class ModernBertLayer : public nn::Module {
 public:
  ModernBertLayer(const ModernBertConfig& config, int64_t index)
      : attention_(config, config.is_global[index]),
        mlp_norm_(config.hidden_size, modern_norm(config)),
        mlp_(config) {
    // The embeddings have just been normalized.
    if (index > 0)
      register_module("attn_norm",
                      attention_norm_.emplace(config.hidden_size, modern_norm(config)));
    register_module("attn", attention_);
    register_module("mlp_norm", mlp_norm_);
    register_module("mlp", mlp_);
  }

  Variable operator()(const nn::Packed& x, Wanted wanted, const LayerAngles& angles) const {
    const Variable residual = select_tokens(x, wanted).rows;
    const nn::Packed normed{attention_norm_ ? (*attention_norm_)(x.rows) : x.rows, x.sequences};
    const Variable attended = attention_(normed, wanted, angles) + residual;
    return mlp_(mlp_norm_(attended)) + attended;
  }

  void add_lora(const nn::LoraOptions& options) { attention_.add_lora(options); }

 private:
  std::optional<nn::LayerNorm> attention_norm_;
  ModernBertAttention attention_;
  nn::LayerNorm mlp_norm_;
  ModernBertMlp mlp_;
};

class ModernBertEncoder final : public LayeredEncoder<ModernBertLayer> {
 public:
  explicit ModernBertEncoder(const ModernBertConfig& config)
      : LayeredEncoder(config.spec()),
        config_(config),
        words_(config.vocab_size, config.hidden_size,
               {.padding_index = config.pad_token_id, .init = kUninitialized}),
        norm_(config.hidden_size, modern_norm(config)),
        dropout_(config.embedding_dropout),
        final_norm_(config.hidden_size, modern_norm(config)) {
    add_part("embeddings.tok_embeddings", words_);
    add_part("embeddings.norm", norm_);
    add_part("embeddings.drop", dropout_);
    for (int64_t i = 0; i < config.num_hidden_layers; ++i)
      add_layer(std::make_shared<ModernBertLayer>(config, i));
    add_part("final_norm", final_norm_);
  }

  const Variable& word_table() const override { return words_.weight(); }

 private:
  Variable states(const TokenBatch& batch, Wanted wanted) const override {
    const auto angles = [&](double base) {
      return RotaryAngles(batch.position_ids.defined() ? batch.position_ids : batch.positions,
                          config_.head_size(), base, word_table().device());
    };
    return final_norm_(run_layers(
        batch, dropout_(norm_(batch.word_vectors(words_))), wanted,
        LayerAngles{angles(config_.global_rope_theta), angles(config_.local_rope_theta)}));
  }

  ModernBertConfig config_;
  nn::Embedding words_;
  nn::LayerNorm norm_;
  nn::Dropout dropout_;
  nn::LayerNorm final_norm_;
};

Tensor truncated_normal(const Shape& shape, double deviation, double cutoff) {
  std::vector<float> values;
  while (std::ssize(values) < shape.numel()) {
    for (const float x : normal({shape.numel() - std::ssize(values)}, 0, 1).to_vector<float>()) {
      if (std::abs(x) <= cutoff) values.push_back(static_cast<float>(x * deviation));
    }
  }
  return Tensor::from(values, shape);
}

}  // namespace

std::unique_ptr<Encoder> ModernBertConfig::make_encoder(bool /*with_pooler*/) const {
  return std::make_unique<ModernBertEncoder>(*this);
}

/// The projections that add to the residual stream start smaller, the more of them there are.
Tensor ModernBertConfig::initial_weight(const std::string& name, const Shape& shape) const {
  if (shape.rank() == 1) return full(shape, name.ends_with("weight") ? 1 : 0);
  double deviation = initializer_range;
  if (name.ends_with("Wo.weight") || name == "head.dense.weight")
    deviation /= std::sqrt(2 * num_hidden_layers);
  if (name == "classifier.weight") deviation = 1 / std::sqrt(hidden_size);
  return truncated_normal(shape, deviation, initializer_cutoff_factor);
}

}  // namespace tapegrad::models
