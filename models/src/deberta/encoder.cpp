#include <cmath>

#include "bert/layers.h"
#include "deberta/config.h"
#include "tapegrad/nn/convolution.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {
namespace {

/// The embeddings of distances, which every layer projects in its own way.
struct Distances {
  Variable table;
  /// The rows that the batch can reach, and for each distance its row among those.
  int64_t begin = 0;
  int64_t end = 0;
  Tensor buckets;
};

/// Near distances have a row each. With position_buckets, far ones share rows on a logarithmic
/// scale, whose edges fall where Transformers' float32 puts them.
int64_t row_of_distance(const DebertaConfig& config, int64_t key_less_query) {
  int64_t steps = std::abs(key_less_query);
  if (const int64_t exact = config.position_buckets / 2; exact > 0 && steps > exact) {
    const auto log_ratio = [&](int64_t n) {
      return std::log(static_cast<float>(n) / static_cast<float>(exact));
    };
    const float fraction = log_ratio(steps) / log_ratio(config.max_distance() - 1);
    steps = exact + static_cast<int64_t>(std::ceil(fraction * static_cast<float>(exact - 1)));
  }
  return std::clamp<int64_t>(config.span() + (key_less_query > 0 ? -steps : steps), 0,
                             2 * config.span() - 1);
}

Variable activate(Variable x, Activation activation) {
  switch (activation) {
    case Activation::kRelu: return relu(std::move(x));
    case Activation::kGelu: return gelu(std::move(x));
    case Activation::kGeluTanh: return gelu_tanh(std::move(x));
    case Activation::kTanh: return tanh(std::move(x));
    case Activation::kNone: break;
  }
  return x;
}

/// Adds a convolution of the embeddings to the first layer's output.
class DebertaConvolution : public nn::Module {
 public:
  explicit DebertaConvolution(const DebertaConfig& config)
      : width_(config.conv_kernel_size),
        activation_(config.conv_act),
        filters_(config.hidden_size, config.hidden_size, width_, {}, kUninitialized),
        dropout_(config.hidden_dropout_prob),
        norm_(config.hidden_size, {.epsilon = config.layer_norm_eps}) {
    register_module("conv", filters_);
    register_module("dropout", dropout_);
    register_module("LayerNorm", norm_);
  }

  Variable operator()(const nn::Packed& x, Wanted wanted, const Variable& residual) const {
    const Call call(*this);
    const Variable with_zeros = pad(x.rows, {0, 0, 0, 1});
    const Variable windows = index_select(with_zeros, 0, neighbours(x.sequences, wanted));
    return norm_(activate(dropout_(squeeze(filters_(transpose(windows, 1, 2)), 2)), activation_),
                 residual);
  }

 private:
  /// The tokens around each wanted one. Beyond the ends of its text is the row after the last.
  Tensor neighbours(const Sequences& sequences, Wanted wanted) const {
    std::vector<int64_t> tokens;
    for (int64_t i = 0; i < sequences.count(); ++i) {
      const int64_t length = sequences.length(i);
      for (int64_t own = 0; own < (wanted == Wanted::kAllTokens ? length : 1); ++own) {
        for (int64_t at = own - width_ / 2; at <= own + width_ / 2; ++at)
          tokens.push_back(at >= 0 && at < length ? sequences.start(i) + at : sequences.tokens());
      }
    }
    return Tensor::from(tokens, {std::ssize(tokens) / width_, width_});
  }

  int64_t width_;
  Activation activation_;
  nn::Conv1d filters_;
  nn::Dropout dropout_;
  nn::LayerNorm norm_;
};

class DebertaLayer : public nn::Module {
 public:
  /// The encoder registers the `convolution`, which may be null.
  DebertaLayer(const DebertaConfig& config, std::shared_ptr<const DebertaConvolution> convolution)
      : bert_(config, attention_scale(config)),
        dropout_(config.hidden_dropout_prob),
        convolution_(std::move(convolution)) {
    register_module("", bert_);
    register_module("attention.self.pos_dropout", dropout_);
    if (!config.relative_attention) return;
    const auto choose = [&](const nn::Linear& shared, std::optional<nn::Linear>& own,
                            const char* name) -> const nn::Linear* {
      if (config.share_att_key) return &shared;
      register_module(name, own.emplace(config.hidden_size, config.hidden_size,
                                        nn::LinearOptions{.init = kUninitialized}));
      return &*own;
    };
    const nn::MultiheadAttention& attention = bert_.attention();
    if (config.content_to_position)
      as_keys_ = choose(attention.key_projection(), own_keys_, "attention.self.pos_key_proj");
    if (config.position_to_content) {
      as_queries_ =
          choose(attention.query_projection(), own_queries_, "attention.self.pos_query_proj");
    }
  }

  Variable operator()(const nn::Packed& x, Wanted wanted, const Distances& distances) const {
    const auto bias = [&](const Variable& queries, const Variable& keys) -> RelativeBias {
      if (as_keys_ == nullptr && as_queries_ == nullptr) return {};
      const Variable rows = slice(dropout_(distances.table), 0, distances.begin, distances.end);
      return {distances.buckets, meet(queries, as_keys_, rows), meet(keys, as_queries_, rows)};
    };
    const Variable states = bert_(x, wanted, bias);
    return convolution_ ? (*convolution_)(x, wanted, states) : states;
  }

  void add_lora(const nn::LoraOptions& options) { bert_.add_lora(options); }

 private:
  static double attention_scale(const DebertaConfig& config) {
    const int terms = 1 + int{config.content_to_position} + int{config.position_to_content};
    return 1 / std::sqrt(terms * config.hidden_size / config.num_attention_heads);
  }

  /// For each token and head, the dot product of its `content` with each projected distance.
  static Variable meet(const Variable& content, const nn::Linear* projection,
                       const Variable& distances) {
    if (projection == nullptr) return {};
    const Variable heads =
        reshape((*projection)(distances), content.shape().with(0, distances.size(0)));
    return transpose(matmul(transpose(content, 0, 1), permute(heads, {1, 2, 0})), 0, 1);
  }

  BertLayer bert_;
  nn::Dropout dropout_;
  std::optional<nn::Linear> own_keys_;
  std::optional<nn::Linear> own_queries_;
  const nn::Linear* as_keys_ = nullptr;
  const nn::Linear* as_queries_ = nullptr;
  std::shared_ptr<const DebertaConvolution> convolution_;
};

class DebertaEncoder final : public LayeredEncoder<DebertaLayer> {
 public:
  explicit DebertaEncoder(const DebertaConfig& config)
      : LayeredEncoder(config.spec()), config_(config), embeddings_(config) {
    add_part("embeddings", embeddings_);
    if (config.relative_attention) {
      add_part("encoder.rel_embeddings",
               table_.emplace(2 * config.span(), config.hidden_size,
                              nn::EmbeddingOptions{.init = kUninitialized}));
    }
    if (config.normalizes_distances) {
      add_part("encoder.LayerNorm",
               norm_.emplace(config.hidden_size, nn::LayerNormOptions{config.layer_norm_eps}));
    }
    const auto convolution =
        config.conv_kernel_size > 0 ? std::make_shared<DebertaConvolution>(config) : nullptr;
    add_layer(std::make_shared<DebertaLayer>(config, convolution));
    if (convolution) add_part("encoder.conv", *convolution);
    for (int64_t i = 1; i < config.num_hidden_layers; ++i)
      add_layer(std::make_shared<DebertaLayer>(config, nullptr));
  }

  const Variable& word_table() const override { return embeddings_.word_table(); }

 private:
  Variable states(const TokenBatch& batch, Wanted wanted) const override {
    return run_layers(batch, embeddings_(batch), wanted,
                      distances_within(std::max<int64_t>(batch.sequences.longest() - 1, 0)));
  }

  Distances distances_within(int64_t reach) const {
    if (!table_) return {};
    const int64_t begin = row_of_distance(config_, reach);
    std::vector<int64_t> buckets;
    for (int64_t distance = -reach; distance <= reach; ++distance)
      buckets.push_back(row_of_distance(config_, distance) - begin);
    return {norm_ ? (*norm_)(table_->weight()) : table_->weight(), begin,
            begin + buckets.front() + 1, Tensor::from(buckets)};
  }

  DebertaConfig config_;
  BertEmbeddings embeddings_;
  std::optional<nn::Embedding> table_;
  std::optional<nn::LayerNorm> norm_;
};

}  // namespace

std::unique_ptr<Encoder> DebertaConfig::make_encoder(bool /*with_pooler*/) const {
  return std::make_unique<DebertaEncoder>(*this);
}

}  // namespace tapegrad::models
