#pragma once

#include "tapegrad/io/text.h"

namespace tapegrad::io {

/// Removes the first code point of `text`, which must not be empty, and returns it. A byte that is
/// not UTF-8 counts as U+FFFD.
char32_t take_code_point(std::string_view& text);

constexpr bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }

/// Unicode's White_Space property.
bool is_white_space(char32_t code_point);

}  // namespace tapegrad::io
