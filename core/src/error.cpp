#include "tapegrad/core/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tapegrad {
namespace {

/// The length of the UTF-8 sequence that `text` starts with; 0 if it starts with a stray byte.
size_t sequence_length(std::string_view text) {
  const auto leading_ones = [](char byte) -> size_t {
    return std::countl_one(static_cast<unsigned char>(byte));
  };
  const size_t length = leading_ones(text[0]);
  if (length == 0) return 1;
  const auto continues = [&](char byte) { return leading_ones(byte) == 1; };
  const bool is_whole = length >= 2 && length <= std::min<size_t>(text.size(), 4) &&
                        std::ranges::all_of(text.substr(1, length - 1), continues);
  return is_whole ? length : 0;
}

bool is_control(std::string_view character) {
  if (character == "\t" || character == "\n") return false;
  return character < " " || character == "\x7f" || (character >= "\u0080" && character <= "\u009f");
}

}  // namespace

std::string escape_controls(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = sequence_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    const auto last_byte = static_cast<unsigned char>(character.back());
    if (length == 0) {
      escaped += fmt::format("\\x{:02x}", last_byte);
    } else if (is_control(character)) {
      escaped += fmt::format("\\u{:04x}", last_byte);
    } else {
      escaped += character;
    }
    text.remove_prefix(character.size());
  }
  return escaped;
}

}  // namespace tapegrad
