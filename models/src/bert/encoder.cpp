#include <cmath>

#include "bert/layers.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::models {
namespace {

/// MPNet's term in the scores of every layer: a number for each head and bucket of distances.
class BucketBias : public nn::Module {
 public:
  explicit BucketBias(const BertConfig& config)
      : table_(Variable::parameter(Tensor::empty({2 * kBuckets, config.num_attention_heads}))),
        inverse_scale_(std::sqrt(config.hidden_size / config.num_attention_heads)) {
    register_parameter("weight", table_);
    std::vector<int64_t> buckets;
    for (int64_t distance = -kReach; distance <= kReach; ++distance)
      buckets.push_back(bucket_of(std::abs(distance)) + (distance > 0 ? kBuckets : 0));
    buckets_ = Tensor::from(buckets);
  }

  nn::MultiheadAttention::Bias operator()() const {
    const Call call(*this);
    const Variable terms = unsqueeze(transpose(table_, 0, 1), 0) * inverse_scale_;
    return [buckets = buckets_, terms](const Variable& /*queries*/, const Variable& /*keys*/) {
      return RelativeBias{buckets, terms};
    };
  }

 private:
  static constexpr int64_t kBuckets = 16;  // On each side.
  static constexpr int64_t kReach = 91;

  /// Eight exact ones, and then two for each doubling.
  static int64_t bucket_of(int64_t distance) {
    constexpr std::array<int64_t, 7> kLaterStarts{12, 16, 23, 32, 46, 64, kReach};
    return std::min<int64_t>(distance, 8) +
           (std::ranges::upper_bound(kLaterStarts, distance) - kLaterStarts.begin());
  }

  Variable table_;
  double inverse_scale_;  // MPNet adds its term after scaling.
  Tensor buckets_;
};

class BertEncoder final : public LayeredEncoder<BertLayer> {
 public:
  BertEncoder(const BertConfig& config, bool with_pooler)
      : LayeredEncoder(config.spec()), embeddings_(config) {
    add_part("embeddings", embeddings_);
    if (config.embedding_size != config.hidden_size) {
      add_part("embeddings_project",
               projection_.emplace(config.embedding_size, config.hidden_size,
                                   nn::LinearOptions{.init = kUninitialized}));
    }
    if (config.family->has_bucket_bias)
      add_part("encoder.relative_attention_bias", bias_.emplace(config));
    for (int64_t i = 0; i < config.num_hidden_layers; ++i)
      add_layer(std::make_shared<BertLayer>(config));
    if (with_pooler && config.family->has_pooler) {
      const nn::LinearOptions options{.activation = Activation::kTanh, .init = kUninitialized};
      register_module("pooler.dense",
                      pooler_.emplace(config.hidden_size, config.hidden_size, options));
    }
  }

  const Variable& word_table() const override { return embeddings_.word_table(); }
  const nn::Linear* pooler() const override { return pooler_ ? &*pooler_ : nullptr; }

 private:
  Variable states(const TokenBatch& batch, Wanted wanted) const override {
    Variable x = embeddings_(batch);
    if (projection_) x = (*projection_)(x);
    return run_layers(batch, std::move(x), wanted, bias_ ? (*bias_)() : nullptr);
  }

  BertEmbeddings embeddings_;
  std::optional<nn::Linear> projection_;
  std::optional<BucketBias> bias_;
  std::optional<nn::Linear> pooler_;
};

}  // namespace

std::unique_ptr<Encoder> BertConfig::make_encoder(bool with_pooler) const {
  return std::make_unique<BertEncoder>(*this, with_pooler);
}

/// With queries of zero, attention is uniform. Its output is so large that LayerNorm all but
/// loses the residual, and the feed-forward block adds nothing.
NamedTensors BertConfig::mean_layer() const {
  if (!can_have_mean_layer()) return {};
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
