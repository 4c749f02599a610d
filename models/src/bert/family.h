#pragma once

#include <array>
#include <span>
#include <string_view>

#include "tapegrad/ops/matmul.h"

namespace tapegrad::models {

/// What sets one member of the BERT family apart: its names, and a few details of its design.
struct Family {
  /// See EncoderSpec.
  const char* model_type;
  const char* class_prefix;
  const char* encoder;

  /// A JSON object with the config's defaults, where they are not BERT's.
  const char* defaults = "{}";
  /// Config keys whose names differ from BERT's. A null name means that the family lacks the key.
  struct Key {
    std::string_view bert;
    const char* own;
  };
  std::span<const Key> renamed_keys;
  /// A JSON object with keys that may have only the value that they have there.
  const char* fixed = "{}";

  /// Positions start after the padding id, which is itself the position of any padding.
  bool counts_positions_from_padding = false;
  /// Whether all layers add a learned term to their scores, by the distance between two tokens.
  bool has_bucket_bias = false;
  bool drops_attention_output = true;
  bool has_pooler = true;
  bool token_head_uses_classifier_dropout = true;

  struct LayerNames {
    const char* list;
    std::array<const char*, 4> projections;  ///< Query, key, value and output, within "attention".
    const char* attention_norm;
    const char* expand;
    const char* contract;
    const char* output_norm;

    constexpr LayerNames with(std::array<const char*, 4> other_projections) const {
      LayerNames names = *this;
      names.projections = other_projections;
      return names;
    }
  } layer;

  /// first token -> [dropout] -> `dense` -> `activation` -> dropout -> `output`
  struct SequenceHead {
    const char* dense;  ///< Null where the encoder's pooler serves.
    const char* output;
    Activation activation = Activation::kTanh;
    bool drops_input = false;
    const char* dropout = "dropout";
  } sequence_head;

  struct MaskedLmHead {
    const char* dense;
    const char* norm;
    const char* bias;
    bool is_always_gelu = false;
  } masked_lm_head;
};

constexpr Family::LayerNames kBertLayer{
    .list = "encoder.layer",
    .projections = {"self.query", "self.key", "self.value", "output.dense"},
    .attention_norm = "attention.output.LayerNorm",
    .expand = "intermediate.dense",
    .contract = "output.dense",
    .output_norm = "output.LayerNorm"};

constexpr Family::MaskedLmHead kBertMaskedLmHead{.dense = "cls.predictions.transform.dense",
                                                 .norm = "cls.predictions.transform.LayerNorm",
                                                 .bias = "cls.predictions.bias"};

std::span<const Family> families();

}  // namespace tapegrad::models
