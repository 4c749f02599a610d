#include "models/reference_step.h"

#include <cmath>

#include "support/tensors.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/optim/sgd.h"

namespace tapegrad::testing {
namespace {

/// Element `index` of a stream of numbers from -1 to 1, by SplitMix64.
double pattern(uint64_t stream, uint64_t index) {
  uint64_t z = (stream << 32) + index + 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return static_cast<double>((z ^ (z >> 31)) >> 40) / 0x1p23 - 1;
}

Tensor initial_value(const io::Json& parameter) {
  Tensor value = Tensor::empty(Shape(parameter["shape"].get<std::vector<int64_t>>()));
  const uint64_t stream = parameter["stream"];
  const double offset = parameter["offset"];
  const double scale = parameter["scale"];
  const std::span values(value.mutable_data<float>(), value.numel());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(offset + scale * pattern(stream, i));
  return value;
}

void expect_change(const io::Json& parameter, const Tensor& before, const Tensor& after) {
  const std::span old_values(before.data<float>(), before.numel());
  const auto* new_values = after.data<float>();
  const uint64_t probe_stream = parameter["stream"].get<uint64_t>() + 500;
  double squares = 0;
  double probe = 0;
  for (size_t i = 0; i < old_values.size(); ++i) {
    const double change = double{new_values[i]} - old_values[i];
    squares += change * change;
    probe += change * pattern(probe_stream, i);
  }
  const double tolerance = 2e-3 * parameter["change_norm"].get<double>() + 1e-7;
  EXPECT_NEAR(std::sqrt(squares), parameter["change_norm"].get<double>(), tolerance)
      << parameter["name"];
  EXPECT_NEAR(probe, parameter["change_probe"].get<double>(), tolerance) << parameter["name"];
}

}  // namespace

void expect_reference_step(const std::filesystem::path& json, Device device) {
  const io::Json expected = io::read_json(json);
  const auto row = [&](const char* key) {
    return doubles(expected[key].get<Values>()).unsqueeze(0);
  };
  const auto ids = [&](const char* key) { return kernels::converted(row(key), DType::kInt64); };
  const auto batch = models::TokenBatch::from_padded(ids("input_ids"), ids("attention_mask"),
                                                     ids("token_type_ids"));

  models::EncoderModel model(models::ModelConfig::parse(R"({
      "vocab_size": 100,
      "num_hidden_layers": 2,
      "type_vocab_size": 16,
      "hidden_act": "gelu_new",
      "pad_token_id": null,
      "id2label": {"0": "0", "1": "1", "2": "2", "3": "3", "4": "4"}})"),
                             models::HeadKind::kSequenceClassification, nn::Init::kNone);
  NamedTensors before;
  for (const io::Json& parameter : expected["parameters"])
    before[parameter["name"]] = initial_value(parameter);
  model.load_state_dict(before);
  model.to(device);
  model.eval();
  EXPECT_TRUE(all_close(model(batch).value(), row("logits_before"), 0, 1e-4));

  // That graph treats logits as probabilities, which is no loss to train with.
  Tape tape;
  const Variable loss = tape.record([&] {
    return cross_entropy(log(clamp(model(batch), 1e-7, 1 - 1e-7)),
                         ints({expected["label"].get<int64_t>()}));
  });
  tape.backward(loss);
  optim::SGD(model.parameters(), {.lr = 0.01}).step();

  EXPECT_NEAR(loss.item(), expected["loss"].get<double>(), 1e-4);
  EXPECT_TRUE(all_close(model(batch).value(), row("logits_after"), 0, 1e-4));
  model.to(Device());
  const NamedTensors after = model.state_dict();
  for (const io::Json& parameter : expected["parameters"]) {
    expect_change(parameter, before.at(parameter["name"]), after.at(parameter["name"]));
  }
  const std::string words = "bert.embeddings.word_embeddings.weight";
  EXPECT_TRUE(identical(after.at(words).slice(0, 90, 100), before.at(words).slice(0, 90, 100)));
}

}  // namespace tapegrad::testing
