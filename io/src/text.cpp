#include "tapegrad/io/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "code_points.h"
#include "tapegrad/core/require.h"
#include "tokenizer/unicode.h"

namespace tapegrad::io {
namespace {

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

/// How many of `bytes`, which begin with no whole character, one U+FFFD stands for: the longest
/// start that could have become one, or else a single byte.
size_t unfinished_length(std::string_view bytes) {
  for (size_t length = std::min<size_t>(bytes.size(), 3); length > 1; --length) {
    // Only a character's second byte is restricted, so any continuation completes a good start.
    const std::string completed = std::string(bytes.substr(0, length)) + "\x80\x80";
    int32_t code_point = 0;
    if (utf8proc_iterate(bytes_of(completed), std::ssize(completed), &code_point) > 0)
      return length;
  }
  return 1;
}

bool may_group_thousands(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t comma = number.find(',');
  return comma <= 3 && number.size() == comma + 4 && number.find_first_not_of('0') < comma &&
         number.find_first_not_of("0123456789,") == std::string_view::npos;
}

std::string composed(std::string_view text, int options) {
  uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &mapped,
                                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | options));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (length < 0) fail("cannot compare a name: {}", utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(mapped), static_cast<size_t>(length)};
}

}  // namespace

char32_t take_code_point(std::string_view& text) {
  int32_t code_point = 0;
  const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &code_point);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? code_point : U'\uFFFD';
}

void append_utf8(std::string& text, char32_t code_point) {
  std::array<uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<int32_t>(code_point), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

bool is_white_space(char32_t code_point) {
  if (code_point < 0x80) return code_point == ' ' || (code_point >= '\t' && code_point <= '\r');
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code_point));
  return code_point == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_valid_utf8(std::string_view text) {
  const uint8_t* const end = bytes_of(text) + text.size();
  for (const uint8_t* next = bytes_of(text); next != end;) {
    // Most text is ASCII, which can be passed eight bytes at a time.
    if (uint64_t eight = 0;
        end - next >= 8 && (std::memcpy(&eight, next, 8), eight & 0x8080808080808080) == 0) {
      next += 8;
      continue;
    }
    int32_t code_point = 0;
    const auto length = *next < 0x80 ? 1 : utf8proc_iterate(next, end - next, &code_point);
    if (length <= 0) return false;
    next += length;
  }
  return true;
}

std::string to_valid_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    int32_t code_point = 0;
    const auto length = utf8proc_iterate(bytes_of(bytes), std::ssize(bytes), &code_point);
    append_utf8(text, length > 0 ? code_point : U'\uFFFD');
    bytes.remove_prefix(length > 0 ? length : unfinished_length(bytes));
  }
  return text;
}

std::string_view trim(std::string_view text) {
  const auto is_visible_ascii = [](unsigned char byte) { return byte > ' ' && byte < 0x80; };
  const bool is_trim =
      !text.empty() && is_visible_ascii(text.front()) && is_visible_ascii(text.back());
  return is_trim ? text : trim_end(trim_start(text));
}

std::string_view trim_start(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_white_space(take_code_point(rest));) {
    text = rest;
  }
  return text;
}

std::string_view trim_end(std::string_view text) {
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && is_continuation_byte(text[start])) --start;
    std::string_view last = text.substr(start);
    if (!is_white_space(take_code_point(last)) || !last.empty()) break;
    text = text.substr(0, start);
  }
  return text;
}

std::vector<std::string_view> split_at_spaces(std::string_view text) {
  std::vector<std::string_view> parts;
  for (bool after_space = true; !text.empty();) {
    const std::string_view nothing_yet = text.substr(0, 0);
    const bool is_space = is_white_space(take_code_point(text));
    if (!is_space && after_space) parts.push_back(nothing_yet);
    if (!is_space) parts.back() = {parts.back().begin(), text.begin()};
    after_space = is_space;
  }
  return parts;
}

std::vector<std::string_view> split_into_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (bool is_open = false; !text.empty();) {
    const auto start = text.begin();
    const char32_t character = take_code_point(text);
    const bool is_space = is_white_space(character);
    const bool is_alone = unicode::is_punctuation(character) || unicode::is_chinese(character);
    if (is_open && !is_space && !is_alone) {
      words.back() = {words.back().begin(), text.begin()};
    } else if (!is_space) {
      words.emplace_back(start, text.begin());
    }
    is_open = !is_space && !is_alone;
  }
  return words;
}

int64_t count_characters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, is_continuation_byte);
}

size_t byte_offset(std::string_view text, int64_t characters) {
  std::string_view rest = text;
  for (; characters > 0 && !rest.empty(); --characters) take_code_point(rest);
  return characters == 0 ? text.size() - rest.size() : std::string_view::npos;
}

std::string lower_case(std::string_view text) {
  std::string lowered;
  while (!text.empty())
    append_utf8(lowered, utf8proc_tolower(static_cast<int32_t>(take_code_point(text))));
  return lowered;
}

std::string fold_case(std::string_view text) { return composed(text, UTF8PROC_CASEFOLD); }

std::string compose_accents(std::string_view text) { return composed(text, 0); }

std::string fold_appearance(std::string_view text) {
  return composed(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT | UTF8PROC_IGNORE);
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (may_group_thousands(text)) return std::nullopt;
  std::string spelling(text);
  std::ranges::replace(spelling, ',', '.');

  double value = 0;
  const char* const end = spelling.data() + spelling.size();
  const auto [stop, error] = std::from_chars(spelling.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace tapegrad::io
