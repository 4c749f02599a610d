#pragma once

#include "tokenizer/traced.h"
#include "tokenizer/vocabulary.h"

namespace tapegrad::io {

/// Cuts a word into the pieces whose log-probabilities have the largest sum.
class Unigram {
 public:
  /// There is a score for each id of a piece, and `unknown_id` is one of those.
  Unigram(std::vector<double> scores, int32_t unknown_id);

  /// Unknown characters in a row become one token.
  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Piece>& pieces) const;
  static void decode(std::string_view token, std::string& text);

 private:
  std::vector<double> scores_;
  int32_t unknown_id_;
  double unknown_score_;
};

}  // namespace tapegrad::io
