#include "tokenizer/pre_tokenizer.h"

#include "code_points.h"
#include "tokenizer/unicode.h"

namespace tapegrad::io {

std::vector<std::string_view> split_into_words(std::string_view text) {
  std::vector<std::string_view> words;
  const char* word = text.data();
  const auto end_word_at = [&](const char* end) {
    if (end != word) words.emplace_back(word, end);
  };
  while (!text.empty()) {
    const char* start = text.data();
    const char32_t character = take_code_point(text);
    const bool is_space = is_white_space(character);
    if (!is_space && !unicode::is_punctuation(character)) continue;
    end_word_at(start);
    if (!is_space) words.emplace_back(start, text.data());
    word = text.data();
  }
  end_word_at(text.data());
  return words;
}

}  // namespace tapegrad::io
