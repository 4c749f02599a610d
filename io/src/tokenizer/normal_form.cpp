#include "tokenizer/normal_form.h"

#include <algorithm>
#include <utility>

#include "tokenizer/unicode.h"

namespace tapegrad::io {
namespace {

/// Offsets follow from counting alone, even where marks have changed places.
struct CountedCharacter {
  char32_t character;
  /// How many characters of the input it takes the place of. The first is its origin.
  int replaces;

  int combining_class() const { return unicode::combining_class(character); }
};

std::vector<CountedCharacter> decomposed(std::string_view text) {
  std::vector<CountedCharacter> parts;
  while (!text.empty()) {
    for (int replaces = 1; const char32_t part : unicode::decompose(take_code_point(text)))
      parts.push_back({part, std::exchange(replaces, 0)});
  }
  const auto is_mark = [](CountedCharacter part) { return part.combining_class() != 0; };
  for (auto end = parts.begin(); end != parts.end();) {
    const auto begin = std::find_if(end, parts.end(), is_mark);
    end = std::find_if_not(begin, parts.end(), is_mark);
    std::ranges::stable_sort(begin, end, {}, &CountedCharacter::combining_class);
  }
  return parts;
}

std::vector<CountedCharacter> composed(const std::vector<CountedCharacter>& parts) {
  std::vector<CountedCharacter> result;
  std::optional<size_t> starter;
  for (const CountedCharacter part : parts) {
    const bool reaches_starter =
        starter &&
        (*starter + 1 == result.size() || result.back().combining_class() < part.combining_class());
    if (const auto both = reaches_starter
                              ? unicode::compose(result[*starter].character, part.character)
                              : std::nullopt) {
      result[*starter] = {*both, result[*starter].replaces + part.replaces};
      continue;
    }
    if (part.combining_class() == 0) starter = result.size();
    result.push_back(part);
  }
  return result;
}

}  // namespace

Traced in_normal_form_c(TracedView input) {
  constexpr unsigned char kFirstByteOfMarks = 0xCC;  // Nothing before U+0300 changes.
  Traced result;
  if (std::ranges::all_of(input.text,
                          [](unsigned char byte) { return byte < kFirstByteOfMarks; })) {
    result.append(input);
    return result;
  }
  std::string_view rest = input.text;
  for (const auto [character, replaces] : composed(decomposed(input.text))) {
    const size_t done = input.text.size() - rest.size();
    result.append(character, input.origins[replaces == 0 && done > 0 ? done - 1 : done]);
    for (int i = 0; i < replaces; ++i) take_code_point(rest);
  }
  return result;
}

}  // namespace tapegrad::io
