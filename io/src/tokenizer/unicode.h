#pragma once

#include <optional>
#include <string>

/// Character properties as the `tokenizers` library has them, which is not as any one version of
/// Unicode does.
namespace tapegrad::io::unicode {

bool is_control(char32_t code_point);
bool is_punctuation(char32_t code_point);
bool is_accent(char32_t code_point);
bool is_chinese(char32_t code_point);
/// What \w matches in a regular expression.
bool is_word_character(char32_t code_point);

/// The canonical decomposition, whose marks are yet to be sorted by their class.
std::u32string decompose(char32_t code_point);
int combining_class(char32_t code_point);
/// The one character that NFC makes of two, if any.
std::optional<char32_t> compose(char32_t first, char32_t second);

/// By itself: a final sigma gets no special form.
std::u32string lowercase(char32_t code_point);

}  // namespace tapegrad::io::unicode
