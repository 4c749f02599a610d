#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/traced.h"
#include "tokenizer/vocabulary.h"

namespace tapegrad::io {

/// Cuts a word into pieces, always taking the longest that the vocabulary has.
struct WordPiece {
  int32_t unknown_id = 0;
  /// Marks a piece that does not begin its word.
  std::string continuation_prefix = "##";
  /// In code points. A longer word is unknown.
  int64_t longest_word = 100;
  /// Ids from here on are added tokens, which are never pieces.
  int32_t piece_count = 0;

  /// Appends to `pieces`. If any part of the word has none, the whole word is one unknown token.
  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Piece>& pieces) const;
  /// Appends what a token stands for.
  void decode(std::string_view token, std::string& text) const;
};

}  // namespace tapegrad::io
