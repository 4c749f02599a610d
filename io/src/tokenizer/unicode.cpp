#include "tokenizer/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <span>

#include "tokenizer/unicode_tables.h"

namespace tapegrad::io::unicode {
namespace {

// BERT's own list, but for the sixth range, which `tokenizers` starts at 2B920 and not 2B820.
constexpr std::array<Range, 7> kChinese{{{0x3400, 0x4DBF},
                                         {0x4E00, 0x9FFF},
                                         {0xF900, 0xFAFF},
                                         {0x20000, 0x2A6DF},
                                         {0x2A700, 0x2B81F},
                                         {0x2B920, 0x2CEAF},
                                         {0x2F800, 0x2FA1F}}};

bool contains(std::span<const Range> ranges, char32_t code_point) {
  if (code_point < ranges.front().first) return false;
  const auto range = std::ranges::lower_bound(ranges, code_point, {}, &Range::last);
  return range != ranges.end() && range->first <= code_point;
}

bool is_left_alone_by_nfd(char32_t code_point) {
  return code_point < 0x80 || contains(kUnknownToNfd, code_point);
}

char32_t simple_lowercase(char32_t code_point) {
  if (code_point < 0x80)
    return code_point >= 'A' && code_point <= 'Z' ? code_point + 32 : code_point;
  const auto* newer = std::ranges::lower_bound(kNewerLowercase, code_point, {}, &Mapping::from);
  if (newer != kNewerLowercase.end() && newer->from == code_point) return newer->to;
  return utf8proc_tolower(static_cast<int32_t>(code_point));
}

}  // namespace

bool is_control(char32_t code_point) { return contains(kControls, code_point); }
bool is_punctuation(char32_t code_point) { return contains(kPunctuation, code_point); }
bool is_accent(char32_t code_point) { return contains(kAccents, code_point); }
bool is_chinese(char32_t code_point) { return contains(kChinese, code_point); }

bool is_word_character(char32_t code_point) {
  // The two joiners, and letters in circles and squares.
  constexpr std::array<Range, 5> kOthers{{{0x200C, 0x200D},
                                          {0x24B6, 0x24E9},
                                          {0x1F130, 0x1F149},
                                          {0x1F150, 0x1F169},
                                          {0x1F170, 0x1F189}}};
  const std::string_view category = utf8proc_category_string(static_cast<int32_t>(code_point));
  return category[0] == 'L' || category[0] == 'M' || category == "Nd" || category == "Nl" ||
         category == "Pc" || contains(kOthers, code_point);
}

std::u32string decompose(char32_t code_point) {
  if (is_left_alone_by_nfd(code_point)) return {code_point};
  std::array<int32_t, 4> parts{};  // No canonical decomposition is longer.
  const auto count = utf8proc_decompose_char(static_cast<int32_t>(code_point), parts.data(),
                                             std::ssize(parts), UTF8PROC_DECOMPOSE, nullptr);
  return {parts.begin(), parts.begin() + count};
}

int combining_class(char32_t code_point) {
  if (is_left_alone_by_nfd(code_point)) return 0;
  return utf8proc_get_property(static_cast<int32_t>(code_point))->combining_class;
}

std::optional<char32_t> compose(char32_t first, char32_t second) {
  if (second < 0x300) return std::nullopt;
  std::array pair{static_cast<int32_t>(first), static_cast<int32_t>(second)};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  const bool is_one = utf8proc_normalize_utf32(pair.data(), 2, options) == 1;
  // utf8proc drops a U+11A7 after a Hangul syllable.
  const auto both = static_cast<char32_t>(pair[0]);
  return is_one && both != first && !is_left_alone_by_nfd(both) ? std::optional(both)
                                                                : std::nullopt;
}

std::u32string lowercase(char32_t code_point) {
  // The dotted capital I is the one letter whose lower case is two code points.
  if (code_point == U'\u0130') return U"i\u0307";
  return {simple_lowercase(code_point)};
}

}  // namespace tapegrad::io::unicode
