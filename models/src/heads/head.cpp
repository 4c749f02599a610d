#include "tapegrad/models/head.h"

#include <array>
#include <numeric>

#include "tapegrad/core/require.h"
#include "tapegrad/models/encoder.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/layer_norm.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {

std::string_view class_suffix(HeadKind kind) {
  constexpr std::array kSuffixes{"Model", "ForSequenceClassification", "ForTokenClassification",
                                 "ForQuestionAnswering", "ForMaskedLM"};
  return kSuffixes.at(is_made_of_modules(kind) ? 0 : static_cast<size_t>(kind));
}

template <class Layer>
void Head::add(const std::string& name, const std::shared_ptr<Layer>& layer) {
  register_module(name, *layer);
  layers_.emplace_back([layer](Variable&& x) { return (*layer)(std::move(x)); });
}

Head::Head(const std::vector<HeadLayer>& layers, const Encoder& encoder, int64_t hidden_size) {
  int64_t width = hidden_size;
  for (const HeadLayer& layer : layers) {
    switch (layer.kind) {
      case HeadLayer::Kind::kPooler:
        layers_.emplace_back([&encoder](const Variable& x) { return encoder.pool(x); });
        break;
      case HeadLayer::Kind::kDropout:
        add(layer.name, std::make_shared<nn::Dropout>(layer.probability));
        break;
      case HeadLayer::Kind::kLinear:
        add(layer.name,
            std::make_shared<nn::Linear>(std::exchange(width, layer.outputs), layer.outputs,
                                         nn::LinearOptions{.bias = layer.has_bias,
                                                           .activation = layer.activation,
                                                           .init = nn::Init::kNone}));
        break;
      case HeadLayer::Kind::kLayerNorm:
        add(layer.name,
            std::make_shared<nn::LayerNorm>(
                width, nn::LayerNormOptions{.epsilon = layer.epsilon, .bias = layer.has_bias}));
        break;
      case HeadLayer::Kind::kDecoder: {
        const Variable& table = encoder.word_table();
        Variable bias;
        if (layer.has_bias) {
          bias = Variable::parameter(Tensor::empty({table.size(0)}));
          register_parameter(layer.name, bias);
        }
        layers_.emplace_back([table, bias](const Variable& x) { return linear(x, table, bias); });
      }
    }
  }
}

Variable Head::operator()(Variable states) const {
  return layers_.empty() ? states : layers_.back()(features(std::move(states)));
}

Variable Head::features(Variable states) const {
  for (size_t i = 0; i + 1 < layers_.size(); ++i) states = layers_[i](std::move(states));
  return states;
}

Tensor scaled_identity(int64_t size, double factor) {
  std::vector<float> values(size * size);
  for (int64_t i = 0; i < size; ++i) values[i * size + i] = static_cast<float>(factor);
  return Tensor::from(values, {size, size});
}

Variable span_losses(const Variable& logits, const Sequences& sequences, const Tensor& ends) {
  const int64_t count = sequences.count();
  const int64_t longest = sequences.longest();
  require(ends.shape() == Shape{count, 2}, "the ends of {} answers cannot be {}", count,
          ends.shape());

  // Each sequence becomes a row. It is padded with an extra token whose logits can never win.
  constexpr double kNever = -1e9;
  std::vector<int64_t> tokens(count * longest, sequences.tokens());
  for (int64_t i = 0; i < count; ++i) {
    std::iota(&tokens[i * longest], &tokens[i * longest] + sequences.length(i), sequences.start(i));
  }
  const Variable rows =
      index_select(pad(logits, {0, 0, 0, 1}, kNever), 0, Tensor::from(tokens, {count, longest}));
  const Variable each_end =
      cross_entropy(reshape(transpose(rows, 1, 2), {2 * count, longest}),
                    reshape(ends, {2 * count}).value(), {.reduction = Reduction::kNone});
  return mean(reshape(each_end, {count, 2}), {1});
}

}  // namespace tapegrad::models
