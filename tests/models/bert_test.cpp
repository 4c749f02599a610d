#include <cmath>

#include "models/reference_step.h"
#include "support/instruction_set.h"
#include "support/temporary_folder.h"
#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/safetensors.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

using Classifier = models::EncoderModel;
constexpr auto kClassifier = models::HeadKind::kSequenceClassification;
using models::TokenBatch;

// Transformers wrote both: see tests/parity/make_tiny_bert.py.
const std::string kTiny = TEST_DATA "/models/tiny_bert";
NamedTensors from_transformers() { return io::load_safetensors(kTiny + "_expected.safetensors"); }

TokenBatch known_batch() {
  NamedTensors known = from_transformers();
  return TokenBatch::from_padded(known["input_ids"], known["attention_mask"],
                                 known["token_type_ids"]);
}

::testing::AssertionResult gives_known_logits(const Classifier& model) {
  return all_close(model(known_batch()).value(), from_transformers()["logits"], 0, 2e-6);
}

/// A copy of the tiny model's folder, with its weights and config edited.
struct EditedFolder {
  explicit EditedFolder(const std::function<void(NamedTensors&)>& edit,
                        const io::Json& patch = io::Json::object()) {
    NamedTensors weights = io::load_model_weights(kTiny);
    if (edit) edit(weights);
    io::save_safetensors(folder / "model.safetensors", weights);
    io::Json config = io::read_json(kTiny + "/config.json");
    config.merge_patch(patch);
    folder.write("config.json", config.dump());
  }

  std::unique_ptr<Classifier> load(const models::Notify& notify = {}) const {
    return Classifier::from_pretrained(folder.path(), kClassifier, notify);
  }
  ::testing::AssertionResult is_refused(std::string_view message) const {
    return throws([&] { load(); }, message);
  }

  TemporaryFolder folder;
};

TEST(Bert, MatchesTransformersInStatesLogitsAndGradients) {
  NamedTensors known = from_transformers();
  const auto encoder = models::EncoderModel::from_pretrained(kTiny, models::HeadKind::kNone);
  EXPECT_TRUE(all_close((*encoder)(known_batch()).value(), known["hidden_states"], 0, 5e-6));

  const auto model = Classifier::from_pretrained(kTiny, kClassifier);
  EXPECT_TRUE(gives_known_logits(*model));
  Tape tape;
  tape.backward(
      tape.record([&] { return cross_entropy((*model)(known_batch()), known["labels"]); }));
  for (const auto& [name, parameter] : model->named_parameters()) {
    EXPECT_TRUE(all_close(parameter.grad().dense(), known["grad/" + name], 1e-4, 1e-6)) << name;
    EXPECT_EQ(parameter.grad().is_sparse(), name.ends_with("_embeddings.weight")) << name;
  }
}

using TunedBert = OnEachInstructionSet;

TEST_F(TunedBert, ReproducesTheReferenceStep) {
  expect_reference_step(TEST_DATA "/models/bert_step.json", Device());
}

TEST(Bert, PassesTheGradientCheckWithDropoutOn) {
  manual_seed(3);
  Classifier model(models::ModelConfig::parse(R"({
      "vocab_size": 6,
      "hidden_size": 6,
      "num_hidden_layers": 2,
      "num_attention_heads": 2,
      "intermediate_size": 5,
      "max_position_embeddings": 4,
      "initializer_range": 0.5,
      "id2label": {"0": "a", "1": "b", "2": "c"}})"),
                   kClassifier);
  model.to(DType::kFloat64);
  const auto batch = TokenBatch::pack({{{{1, 4, 4, 2}, {0, 0, 1, 1}}, {{1, 5}, {0, 0}}}});
  ASSERT_FALSE(identical(model(batch).value(), model(batch).value()));
  EXPECT_NO_THROW(
      gradcheck([&](const auto& /*parameters*/) { return model(batch); }, model.parameters()));
}

TEST(Bert, ARowOfPaddingGivesFiniteOutputsAndGradients) {
  const auto model = Classifier::from_pretrained(kTiny, kClassifier);
  const auto batch =
      TokenBatch::from_padded(ints({2, 5, 0, 0}, {2, 2}), ints({1, 1, 0, 0}, {2, 2}));
  Tape tape;
  const Variable loss = tape.record([&] { return cross_entropy((*model)(batch), ints({0, 1})); });
  tape.backward(loss);
  EXPECT_TRUE(std::isfinite(loss.item()));
  for (const Variable& parameter : model->parameters())
    EXPECT_TRUE(kernels::all_finite(parameter.grad().dense()));
}

TEST(Bert, RefusesIdsAndLengthsThatItHasNoRowsFor) {
  const auto model = Classifier::from_pretrained(kTiny, kClassifier);
  EXPECT_TRUE(throws<IndexError>(
      [&] {
        (*model)(TokenBatch::from_padded(ints({2, 999}, {1, 2})));
      },
      "999"));
  EXPECT_TRUE(throws(
      [&] {
        (*model)(TokenBatch::from_padded(ones({1, 33}, {.dtype = DType::kInt64})));
      },
      "at most 32"));
}

TEST(BertFolder, OldNamesAndStoredPositionsLoad) {
  const EditedFolder old([](NamedTensors& weights) {
    NamedTensors renamed{{"embeddings.position_ids", arange(32)}};
    for (const auto& [current, tensor] : weights) {
      std::string name = current.starts_with("bert.") ? current.substr(5) : current;
      if (name.ends_with("LayerNorm.weight")) name.replace(name.size() - 6, 6, "gamma");
      if (name.ends_with("LayerNorm.bias")) name.replace(name.size() - 4, 4, "beta");
      renamed[name] = tensor;
    }
    weights = renamed;
  });
  EXPECT_TRUE(gives_known_logits(*old.load()));
}

TEST(BertFolder, NoWeightIsEverMadeUpOrIgnoredSilently) {
  const std::string name = "bert.encoder.layer.1.output.dense.bias";
  EXPECT_TRUE(EditedFolder([&](auto& weights) { weights.erase(name); }).is_refused("lack " + name));
  EXPECT_TRUE(EditedFolder([&](auto& weights) {
                weights[name] = zeros({3});
              }).is_refused("is [3], but config.json asks for [16]"));
  EXPECT_TRUE(
      EditedFolder([&](auto& weights) { weights[name] = full({16}, NAN); }).is_refused("NaN"));
  EXPECT_TRUE(EditedFolder([](auto& weights) {
                weights.erase("classifier.weight");
              }).is_refused("fine-tune it first"));
  EXPECT_TRUE(EditedFolder([](auto& weights) {
                weights.erase("bert.pooler.dense.weight");
              }).is_refused("lack bert.pooler"));

  std::string said;
  EditedFolder({}, {{"num_hidden_layers", 1}}).load([&](const std::string& message) {
    said = message;
  });
  EXPECT_NE(said.find("unused, such as bert.encoder.layer.1."), std::string::npos);
}

TEST(BertFolder, AConfigThatMeansAnotherComputationIsRefused) {
  const std::vector<std::tuple<std::string, io::Json, std::string>> cases{
      {"model_type", "gpt2", "\"gpt2\" is not supported"},
      {"position_embedding_type", "relative_key", "not supported"},
      {"is_decoder", true, "not supported"},
      {"hidden_act", "silu", "\"silu\" is not supported"},
      {"hidden_size", "16", "hidden_size is \"16\", but must be a whole number"},
      {"num_attention_heads", 3, "not a multiple"},
      {"pad_token_id", 999, "pad_token_id is 999"},
      {"id2label", {{"1", "positive"}}, "\"positive\" twice"},
      {"problem_type", "ranking", "not supported"},
      {"architectures", {"BertForTokenClassification"}, "no head ForSequenceClassification"}};
  for (const auto& [key, value, message] : cases) {
    EXPECT_TRUE(EditedFolder({}, {{key, value}}).is_refused(message)) << key;
  }
}

TEST(BertFolder, ASaveKeepsTheWeightsTheLabelOrderAndUnknownKeys) {
  const TemporaryFolder saved;
  EditedFolder({}, {{"note", "kept"}}).load()->save_pretrained(saved.path());
  EXPECT_TRUE(identical(io::load_model_weights(saved.path()), io::load_model_weights(kTiny)));
  const io::Json config = io::read_json(saved / "config.json");
  EXPECT_EQ(config["id2label"].dump(), R"({"0":"positive","1":"negative","2":"neutral"})");
  EXPECT_EQ(config["label2id"]["neutral"], 2);
  EXPECT_EQ(config["note"], "kept");
  EXPECT_TRUE(gives_known_logits(*Classifier::from_pretrained(saved.path(), kClassifier)));
}

}  // namespace
}  // namespace tapegrad::testing
