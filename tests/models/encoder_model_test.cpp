// An encoder that shares nothing with BERT gets the heads by implementing two interfaces.

#include "tapegrad/models/encoder_model.h"

#include "support/tensors.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

using models::HeadKind;
using models::HeadLayer;

class WordTable final : public models::Encoder {
 public:
  WordTable() { register_module("words", words_); }

  Variable operator()(const models::TokenBatch& batch) const override { return words_(batch.ids); }
  Variable first_token_states(const models::TokenBatch& batch) const override {
    return index_select((*this)(batch), 0, batch.sequences.starts());
  }
  const Variable& word_table() const override { return words_.weight(); }
  void freeze_layers(int64_t /*count*/) override {}
  void add_lora(const nn::LoraOptions& /*options*/, int64_t /*first_layer*/) override {}
  void set_gradient_checkpointing(bool /*on*/) override {}
  bool gradient_checkpointing() const override { return false; }

 private:
  nn::Embedding words_{7, 4};
};

struct WordTableConfig final : models::EncoderConfig {
  models::EncoderSpec spec() const override { return {"table", "Table", "table", "", 7, 4, 9}; }
  std::string to_json() const override { return "{}"; }
  Settings identity() const override { return {}; }
  std::shared_ptr<const EncoderConfig> with_dropout(double /*probability*/) const override {
    return std::make_shared<WordTableConfig>();
  }
  std::unique_ptr<models::Encoder> make_encoder(bool /*with_pooler*/) const override {
    return std::make_unique<WordTable>();
  }
  std::vector<HeadLayer> head(HeadKind kind, int64_t labels) const override {
    if (kind == HeadKind::kMaskedLm) return {{HeadLayer::Kind::kDecoder, "bias"}};
    return {HeadLayer::linear("inner", 5, Activation::kTanh),
            {.kind = HeadLayer::Kind::kLayerNorm, .name = "norm", .epsilon = 1e-3},
            HeadLayer::linear("outer", has_labels(kind) ? labels : 2)};
  }
  Tensor initial_weight(const std::string& /*name*/, const Shape& shape) const override {
    return normal(shape, 0, 1);
  }
  std::string parameter_name(std::string stored) const override { return stored; }
};

TEST(EncoderModel, PutsEachHeadOnAnyEncoder) {
  const auto batch = models::TokenBatch::pack({{{{1, 4, 2}, {0, 0, 0}}, {{1, 5}, {0, 0}}}});
  for (const auto& [kind, shape] : {std::pair(HeadKind::kSequenceClassification, Shape{2, 3}),
                                    {HeadKind::kTokenClassification, {5, 3}},
                                    {HeadKind::kQuestionAnswering, {5, 2}},
                                    {HeadKind::kMaskedLm, {5, 7}}}) {
    models::EncoderModel model({std::make_shared<WordTableConfig>(), {"a", "b", "c"}}, kind);
    EXPECT_EQ(model(batch).shape(), shape);
    EXPECT_EQ(model.named_parameters()[0].first, "table.words.weight");
    model.to(DType::kFloat64);
    EXPECT_NO_THROW(
        gradcheck([&](const auto& /*parameters*/) { return model(batch); }, model.parameters()));
  }
}

}  // namespace
}  // namespace tapegrad::testing
