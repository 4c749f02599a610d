#pragma once

#include "tapegrad/tasks/preprocessor.h"

namespace tapegrad::tasks {

struct Word {
  io::Span span;
  /// None for a word that the tokenizer drops, such as a zero-width space. It counts as "O".
  std::optional<int64_t> first_token;
  std::string_view tag = "O";
  float probability = 1;
};

using Sentence = std::vector<Word>;

/// The example's own words if it has them, and otherwise the tokenizer's.
Sentence words_of(const Example& example, const io::Tokens& tokens);

/// Some tokenizers leave punctuation on a word, or Chinese characters together. Training data has
/// spaces there, so the text is tokenized again with them. The offsets stay those of `text`.
void separate_words(std::string_view text, const io::Tokenizer& tokenizer, io::Tokens& tokens);

}  // namespace tapegrad::tasks
