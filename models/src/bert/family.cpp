#include "bert/family.h"

namespace tapegrad::models {
namespace {

constexpr Family kBert{.model_type = "bert",
                       .class_prefix = "Bert",
                       .encoder = "bert",
                       .layer = kBertLayer,
                       .sequence_head = {.dense = nullptr, .output = "classifier"},
                       .masked_lm_head = kBertMaskedLmHead};

constexpr auto kDistilBertKeys = std::to_array<Family::Key>({
    {"hidden_size", "dim"},
    {"num_hidden_layers", "n_layers"},
    {"num_attention_heads", "n_heads"},
    {"intermediate_size", "hidden_dim"},
    {"hidden_act", "activation"},
    {"hidden_dropout_prob", "dropout"},
    {"attention_probs_dropout_prob", "attention_dropout"},
    {"classifier_dropout", "seq_classif_dropout"},
    {"span_dropout", "qa_dropout"},
    {"type_vocab_size", nullptr},
    {"layer_norm_eps", nullptr},
});

constexpr Family kDistilBert{
    .model_type = "distilbert",
    .class_prefix = "DistilBert",
    .encoder = "distilbert",
    .defaults = R"({"n_layers": 6, "seq_classif_dropout": 0.2, "qa_dropout": 0.1})",
    .renamed_keys = kDistilBertKeys,
    .drops_attention_output = false,
    .has_pooler = false,
    .token_head_uses_classifier_dropout = false,
    .layer = {.list = "transformer.layer",
              .projections = {"q_lin", "k_lin", "v_lin", "out_lin"},
              .attention_norm = "sa_layer_norm",
              .expand = "ffn.lin1",
              .contract = "ffn.lin2",
              .output_norm = "output_layer_norm"},
    .sequence_head = {.dense = "pre_classifier",
                      .output = "classifier",
                      .activation = Activation::kRelu},
    .masked_lm_head = {
        .dense = "vocab_transform", .norm = "vocab_layer_norm", .bias = "vocab_projector.bias"}};

constexpr Family roberta(const char* model_type, const char* class_prefix, const char* defaults) {
  return {.model_type = model_type,
          .class_prefix = class_prefix,
          .encoder = "roberta",
          .defaults = defaults,
          .counts_positions_from_padding = true,
          .layer = kBertLayer,
          .sequence_head = {.dense = "classifier.dense",
                            .output = "classifier.out_proj",
                            .drops_input = true,
                            .dropout = "classifier.dropout"},
          .masked_lm_head = {.dense = "lm_head.dense",
                             .norm = "lm_head.layer_norm",
                             .bias = "lm_head.bias",
                             .is_always_gelu = true}};
}

constexpr auto kElectraKeys = std::to_array<Family::Key>({{"embedding_size", "embedding_size"}});

constexpr Family kElectra{
    .model_type = "electra",
    .class_prefix = "Electra",
    .encoder = "electra",
    .defaults =
        R"({"embedding_size": 128, "hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 1024})",
    .renamed_keys = kElectraKeys,
    .has_pooler = false,
    .layer = kBertLayer,
    .sequence_head = {.dense = "classifier.dense",
                      .output = "classifier.out_proj",
                      .activation = Activation::kGelu,
                      .drops_input = true,
                      .dropout = "classifier.dropout"},
    .masked_lm_head = {.dense = "generator_predictions.dense",
                       .norm = "generator_predictions.LayerNorm",
                       .bias = "generator_lm_head.bias",
                       .is_always_gelu = true}};

constexpr auto kMpnetKeys =
    std::to_array<Family::Key>({{"type_vocab_size", nullptr}, {"classifier_dropout", nullptr}});

constexpr Family mpnet() {
  Family family = roberta("mpnet", "MPNet", R"({"vocab_size": 30527, "pad_token_id": 1})");
  family.encoder = "mpnet";
  family.renamed_keys = kMpnetKeys;
  // Transformers' code has these two values, whatever the config says.
  family.fixed = R"({"pad_token_id": 1, "relative_attention_num_buckets": 32})";
  family.has_bucket_bias = true;
  family.layer = kBertLayer.with({"attn.q", "attn.k", "attn.v", "attn.o"});
  family.layer.attention_norm = "attention.LayerNorm";
  return family;
}

constexpr std::array kFamilies{
    kBert,
    kDistilBert,
    roberta("roberta", "Roberta", R"({"vocab_size": 50265, "pad_token_id": 1})"),
    roberta("xlm-roberta", "XLMRoberta", R"({"pad_token_id": 1})"),
    roberta("camembert", "Camembert", R"({"pad_token_id": 1})"),
    kElectra,
    mpnet()};

}  // namespace

std::span<const Family> families() { return kFamilies; }

}  // namespace tapegrad::models
