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

  bool has_token_types = true;
  /// Positions start after the padding id, which is itself the position of any padding.
  bool counts_positions_from_padding = false;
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

std::span<const Family> families();

}  // namespace tapegrad::models
