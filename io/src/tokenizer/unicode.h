#pragma once

#include <string>

/// Character properties as the `tokenizers` library has them, which is not as any one version of
/// Unicode does.
namespace tapegrad::io::unicode {

bool is_control(char32_t code_point);
bool is_punctuation(char32_t code_point);
bool is_accent(char32_t code_point);
bool is_chinese(char32_t code_point);

/// Normal form D.
std::u32string decompose(const std::u32string& text);

/// Each character by itself: a final sigma gets no special form.
std::u32string lowercase(const std::u32string& text);

}  // namespace tapegrad::io::unicode
