#include "tokenizer/normalizer.h"

#include "code_points.h"
#include "tokenizer/unicode.h"

namespace tapegrad::io {

std::string Normalizer::apply(std::string_view text) const {
  std::u32string characters;
  characters.reserve(text.size());
  while (!text.empty()) {
    const char32_t character = take_code_point(text);
    // Controls go first: a form feed is white space too, yet it joins the words around it.
    if (clean_text && unicode::is_control(character)) continue;
    if (handle_chinese_chars && unicode::is_chinese(character)) {
      characters += {U' ', character, U' '};
    } else {
      characters += clean_text && is_white_space(character) ? U' ' : character;
    }
  }
  if (strip_accents.value_or(lowercase)) {
    characters = unicode::decompose(characters);
    std::erase_if(characters, unicode::is_accent);
  }
  if (lowercase) characters = unicode::lowercase(characters);

  std::string result;
  result.reserve(characters.size());
  for (const char32_t character : characters) append_utf8(result, character);
  return result;
}

}  // namespace tapegrad::io
