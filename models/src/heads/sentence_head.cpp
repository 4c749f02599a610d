#include "tapegrad/models/sentence_head.h"

#include "tapegrad/models/weights.h"
#include "tapegrad/nn/layer_norm.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {
namespace {

class Dense : public nn::Module {
 public:
  Dense(int64_t inputs, const SentenceModule& options)
      : linear_(
            inputs, options.outputs,
            {.bias = options.has_bias, .activation = options.activation, .init = nn::Init::kNone}),
        adds_input_(options.adds_input) {
    register_module("linear", linear_);
    if (!adds_input_ || inputs == options.outputs) return;
    const nn::LinearOptions plain{.bias = false, .init = nn::Init::kNone};
    register_module("residual", projection_.emplace(inputs, options.outputs, plain));
  }

  Variable operator()(const Variable& x) const {
    if (!adds_input_) return linear_(x);
    return linear_(x) + (projection_ ? (*projection_)(x) : x);
  }

 private:
  nn::Linear linear_;
  std::optional<nn::Linear> projection_;
  bool adds_input_;
};

}  // namespace

SentenceHead::SentenceHead(const SentenceConfig& config, int64_t hidden_size,
                           const std::filesystem::path& folder)
    : poolings_(config.poolings), dimension_(std::ssize(poolings_) * hidden_size) {
  for (const SentenceModule& module : config.later_modules) add_module(module, folder);
  dimension_ = std::min(dimension_, config.truncate_dim.value_or(dimension_));
}

void SentenceHead::add_module(const SentenceModule& module, const std::filesystem::path& folder) {
  const auto load = [&](const auto& layer, const std::string& name) {
    Weights(folder / module.path).move_into(*layer, name.empty() ? "" : name + '.');
    register_module(name.empty() ? module.path : module.path + '.' + name, *layer);
    modules_.emplace_back([layer](const Variable& x) { return (*layer)(x); });
  };
  switch (module.kind) {
    case SentenceModule::Kind::kDense:
      return load(std::make_shared<Dense>(std::exchange(dimension_, module.outputs), module), "");
    case SentenceModule::Kind::kLayerNorm:
      return load(std::make_shared<nn::LayerNorm>(dimension_), "norm");
    case SentenceModule::Kind::kNormalize: modules_.emplace_back(normalize);
  }
}

Variable SentenceHead::operator()(const Encoder& encoder, const TokenBatch& batch,
                                  int64_t skipped) const {
  std::vector<Variable> pooled;
  if (poolings_.size() == 1 && skipped == 0) {
    pooled.push_back(encoder.pooled_states(batch, poolings_[0]));
  } else {
    const nn::Packed states{encoder(batch), batch.sequences};
    for (const Pooling pooling : poolings_) pooled.push_back(pool(pooling, states, skipped));
  }
  const Call call(*this);
  Variable vectors = concat(pooled, /*axis=*/1);
  for (const auto& module : modules_) vectors = module(vectors);
  return slice(vectors, 1, 0, dimension_);
}

}  // namespace tapegrad::models
