#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tapegrad/io/tokenizer.h"
#include "tokenizer/setting.h"

namespace tapegrad::io {

/// One place in the model's input: a special token, or all the tokens of a text.
struct Slot {
  enum class Kind : uint8_t { kSpecialToken, kFirstText, kSecondText };

  Kind kind;
  int32_t type_id = 0;
  int32_t token_id = 0;
};

/// How a text, and how a pair, is framed by special tokens.
struct Templates {
  std::vector<Slot> single;
  std::vector<Slot> pair;
  /// Whether offsets leave out the spaces that byte-level tokens hold.
  bool trims_offsets = false;

  /// `[CLS] A [SEP]` and `[CLS] A [SEP] B [SEP]`, with type 1 from B on.
  static Templates for_bert(int32_t cls_id, int32_t sep_id);
  /// `<s> A </s>` and `<s> A </s></s> B </s>`, all of type 0.
  static Templates for_roberta(int32_t cls_id, int32_t sep_id);
  /// No special tokens, and type 1 for B.
  static Templates plain();
  static Templates for_whisper(std::span<const int32_t> prefix, int32_t end_id);
  /// From the `post_processor` of tokenizer.json.
  static Templates parse(const Setting& processor, int32_t vocabulary_size);
};

/// Puts the texts into `slots`, shortened to fit `max_length`.
Encoding fill_template(const std::vector<Slot>& slots, std::span<const int32_t> first,
                       std::span<const int32_t> second, int64_t max_length, Truncation truncation);

}  // namespace tapegrad::io
