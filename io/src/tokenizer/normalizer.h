#pragma once

#include <functional>
#include <optional>

#include "tokenizer/setting.h"
#include "tokenizer/traced.h"

namespace tapegrad::io {

/// The steps run in the order of the fields.
struct BertNormalizer {
  /// Deletes control characters, and turns all white space into plain spaces.
  bool clean_text = true;
  /// Puts spaces around each Chinese character.
  bool handle_chinese_chars = true;
  /// Follows `lowercase` unless it is set.
  std::optional<bool> strip_accents;
  bool lowercase = true;
};

struct Normalizer {
  BertNormalizer bert;
  std::vector<std::function<Traced(TracedView)>> later_steps;

  /// From the `normalizer` of tokenizer.json. An absent one changes nothing.
  static Normalizer parse(const Setting& description);
  /// What Transformers makes of SentencePiece's `character_map`, which may be empty.
  static Normalizer for_deberta(std::string_view character_map, bool lowers_case);

  /// `text` begins at `origin` in the original.
  Traced apply(std::string_view text, size_t origin = 0) const;
};

}  // namespace tapegrad::io
