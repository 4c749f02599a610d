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

SentenceHead::SentenceHead(SentenceConfig config, int64_t hidden_size,
                           const std::filesystem::path& folder)
    : config_(std::move(config)), dimension_(std::ssize(config_.poolings) * hidden_size) {
  for (const SentenceModule& module : config_.later_modules) add_module(module, folder);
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
                                  std::span<const int64_t> skipped) const {
  const std::vector<Pooling>& poolings = config_.poolings;
  std::vector<Variable> pooled;
  if (poolings.size() == 1 && std::ranges::count(skipped, 0) == std::ssize(skipped)) {
    pooled.push_back(encoder.pooled_states(batch, poolings[0]));
  } else {
    const nn::Packed states{encoder(batch), batch.sequences};
    for (const Pooling pooling : poolings) pooled.push_back(pool(pooling, states, skipped));
  }
  const Call call(*this);
  Variable vectors = concat(pooled, /*axis=*/1);
  for (const auto& module : modules_) vectors = module(vectors);
  return vectors;
}

std::map<std::string, NamedTensors> SentenceHead::files() const {
  std::map<std::string, NamedTensors> files;
  for (const SentenceModule& module : config_.later_modules) {
    for (const auto& [name, parameter] : named_parameters()) {
      if (!name.starts_with(module.path + '.')) continue;
      files[module.weights_file()][name.substr(module.path.size() + 1)] = parameter.value();
    }
  }
  return files;
}

}  // namespace tapegrad::models
