#pragma once

#include <array>
#include <span>
#include <string_view>

#include "tapegrad/ops/matmul.h"

namespace tapegrad::models {

/// All that sets one kind of BERT apart from the others: names, and a few details of the design.
struct Family {
  const char* model_type;
  /// As in "DistilBertForMaskedLM".
  const char* class_prefix;
  /// The encoder's name among the weights of a model with a head.
  const char* encoder;

  /// A JSON object with the config's defaults, where they are not BERT's.
  const char* defaults = "{}";
  /// The config's keys that have other names than BERT's; a null one stands for no such key.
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
  /// Whether `classifier_dropout` holds for a head on tokens too.
  bool drops_tokens_as_texts = true;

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
  } sequence_head;

  struct MaskedLmHead {
    const char* dense;
    const char* norm;
    const char* bias;
    bool is_always_gelu = false;
  } masked_lm_head;
};

/// BERT comes first.
std::span<const Family> families();

/// What Transformers calls it.
std::string_view name_of(Activation activation);

}  // namespace tapegrad::models
