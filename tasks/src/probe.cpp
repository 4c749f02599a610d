#include "probe.h"

#include <cmath>

#include "lbfgs.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/data/batching.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::tasks {
namespace {

/// The standard deviation of the hidden layer's outputs, at which tanh is still nearly linear.
constexpr double kSpread = 0.4;

double root_mean_square(const Variable& x) { return std::sqrt(mean(x * x).item()); }

Tensor pooled_states(const models::EncoderModel& model, const Dataset& data, Rows sample) {
  std::vector<io::Encoding> inputs;
  for (const int64_t row : sample) inputs.push_back(data.inputs[row]);
  std::vector<Variable> states;
  for (const auto batch : data::batches_by_tokens(inputs, std::nullopt))
    states.emplace_back(on_host(model.encoder().pooled_states(models::TokenBatch::pack(batch),
                                                              model.config().spec().pooling)));
  return concat(states).value();
}

}  // namespace

Probe::Probe(models::EncoderModel& model, const Dataset& data, Rows sample, double penalty,
             Loss loss)
    : model_(model), sample_(sample), penalty_(penalty), loss_(std::move(loss)) {
  const Tensor states = pooled_states(model, data, sample);
  // A head that normalizes its features, as ModernBERT's does, keeps its pretrained layers.
  const bool normalizes =
      std::ranges::count(model.head_layers(), models::HeadLayer::Kind::kLayerNorm,
                         &models::HeadLayer::kind) > 0;
  if (!normalizes) standardize(states);
  const Tensor inputs =
      on_host(model.head().features(states.to(model.parameters().at(0).device())));
  mean_ = mean(inputs, {0}).value();
  const double spread =
      normalizes ? std::max(root_mean_square(Variable(inputs) - mean_), 1e-6) : kSpread;
  scale_ = 1 / (spread * std::sqrt(static_cast<double>(inputs.size(1))));  // To rows of length 1.
  features_ = pad((Variable(inputs) - mean_) * scale_, {0, 1}, 1).value();
}

void Probe::standardize(const Tensor& states) const {
  using Kind = models::HeadLayer::Kind;
  const std::vector<models::HeadLayer>& layers = model_.head_layers();
  const auto hidden = std::ranges::find_if(layers, [](const models::HeadLayer& layer) {
    return layer.kind == Kind::kPooler || layer.kind == Kind::kLinear;
  });
  if (hidden->name == models::output_layer(layers)) return;

  const Variable center = mean(states, {0});
  // States that barely differ between texts are not magnified, or dropout would drown them.
  const double gain = kSpread / std::max({root_mean_square(Variable(states) - center),
                                          root_mean_square(states) / 2, 1e-6});
  const bool is_pooler = hidden->kind == Kind::kPooler;
  // ReLU and GELU need an offset to pass most values.
  const double offset = is_pooler || hidden->activation == Activation::kTanh ? 0 : kSpread;
  const std::string name =
      is_pooler ? fmt::format("{}.pooler.dense", model_.config().spec().name) : hidden->name;
  set_parameter(name + ".weight", models::scaled_identity(states.size(1), gain));
  set_parameter(name + ".bias", offset - center * gain);
}

void Probe::set_parameter(const std::string& name, const Variable& value) const {
  const Tensor parameter = model_.state_dict().at(name);
  kernels::copy_into(kernels::contiguous(value.value()).to(parameter.device()), parameter);
}

Tensor Probe::fit(const Tensor& features, Rows rows) const {
  const PrecisionScope exact(Precision::kFloat32);
  const Tensor start = zeros({std::ssize(model_.config().labels), features.size(1)});
  return minimize(start, [&](const Variable& weights) {
    return loss_(linear(features, weights), rows) + penalty_ * sum(weights * weights);
  });
}

void Probe::fit_output_layer(double temperature) const {
  const Tensor solution = (Variable(fit(features_, sample_)) / temperature).value();
  const int64_t width = mean_.numel();
  const Variable weight = Variable(solution.slice(1, 0, width)) * scale_;
  const std::string name = models::output_layer(model_.head_layers());
  set_parameter(name + ".weight", weight);
  set_parameter(name + ".bias", Variable(solution.select(1, width)) - sum(weight * mean_, {1}));
}

Tensor Probe::held_out_logits() const {
  constexpr int64_t kFolds = 8;
  constexpr int64_t kEnoughRows = 256;
  const int64_t count = std::ssize(sample_);
  const int64_t fold = std::max<int64_t>(count / kFolds, 1);
  std::vector<Variable> logits;
  for (int64_t begin = 0; begin < std::min(count, kEnoughRows); begin += fold) {
    const int64_t end = std::min(begin + fold, count);
    std::vector<int64_t> others(sample_.begin(), sample_.end());
    others.erase(others.begin() + begin, others.begin() + end);
    const Variable seen = concat({features_.slice(0, 0, begin), features_.slice(0, end, count)});
    logits.push_back(linear(features_.slice(0, begin, end), fit(seen.value(), others)));
  }
  return concat(logits).value();
}

double calibrating_temperature(const Tensor& held_out_logits, std::span<const int64_t> classes) {
  const auto rows = static_cast<double>(held_out_logits.size(0));
  double right = 0;
  for (size_t row = 0; const Choice choice : best_classes(held_out_logits))
    right += choice.id == classes[row++] ? 1 : 0;
  const double accuracy = std::max(right / rows, 1 / static_cast<double>(held_out_logits.size(1)));
  // Fine-tuning gains a little accuracy. It spreads the logits further the more rows it has to
  // learn by heart. These factors were fitted to MiniLM on SST and Banking77.
  const double expected = accuracy + 0.05 * (1 - accuracy);
  const double spreading = 1.5 + 2 * (1 - accuracy) * std::min(rows / 128, 1.0);

  const auto confidence_at = [&](double temperature) {
    return mean(max(softmax(Variable(held_out_logits) * (spreading / temperature)), {1})).item();
  };
  double temperature = 1;
  while (temperature < 10 && confidence_at(temperature) > expected) temperature += 0.25;
  return temperature;
}

}  // namespace tapegrad::tasks
