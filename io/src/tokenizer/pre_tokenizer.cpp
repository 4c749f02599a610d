#include "tokenizer/pre_tokenizer.h"

#include <utf8proc.h>

#include "tokenizer/unicode.h"

namespace tapegrad::io {
namespace {

/// Takes the characters at the start of `text` for which `belongs` holds.
std::string_view take_while(std::string_view& text, const auto& belongs) {
  const auto start = text.begin();
  for (std::string_view rest = text; !rest.empty() && belongs(take_code_point(rest));) text = rest;
  return {start, text.begin()};
}

bool split_as_bert(TracedView input, const PreTokenizer::Use& use) {
  for (std::string_view rest = input.text; take_while(rest, is_white_space), !rest.empty();) {
    const auto start = rest.begin();
    if (!unicode::is_punctuation(take_code_point(rest))) {
      take_while(rest, [](char32_t next) {
        return !is_white_space(next) && !unicode::is_punctuation(next);
      });
    }
    if (!use(input.of({start, rest.begin()}))) return false;
  }
  return true;
}

/// 'L' for a letter, 'N' for a number, ' ' for white space, and '?' for anything else.
char kind_of(char32_t character) {
  if (is_white_space(character)) return ' ';
  const char category = *utf8proc_category_string(static_cast<int32_t>(character));
  return category == 'L' || category == 'N' ? category : '?';
}

/// The length of the match of 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+|
/// ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
size_t gpt2_word_length(std::string_view text) {
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  std::string_view rest = text.substr(text.size() > 1 && text[0] == ' ' ? 1 : 0);
  const char kind = kind_of(take_code_point(rest));
  take_while(rest, [&](char32_t next) { return kind_of(next) == kind; });
  const size_t length = text.size() - rest.size();
  if (kind != ' ' || rest.empty()) return length;
  // The last of several spaces is left for the word after them.
  size_t last = length - 1;
  while (is_continuation_byte(text[last])) --last;
  return last > 0 ? last : length;
}

bool split_as_gpt2(TracedView input, bool adds_prefix_space, const PreTokenizer::Use& use) {
  Traced prefixed;
  if (adds_prefix_space && !input.text.starts_with(' ')) {
    prefixed.append(U' ', input.origins[0]);
    prefixed.append(input);
    input = prefixed;
  }
  for (std::string_view rest = input.text; !rest.empty();) {
    const size_t length = gpt2_word_length(rest);
    if (!use(input.of(rest.substr(0, length)))) return false;
    rest.remove_prefix(length);
  }
  return true;
}

bool split_at_marks(TracedView input, bool adds_prefix_space, const PreTokenizer::Use& use) {
  constexpr char32_t kMark = U'▁';
  const auto is_ordinary = [](char32_t character) {
    return character != U' ' && character != kMark;
  };
  for (std::string_view rest = input.text; !rest.empty();) {
    Traced word;
    std::string_view after_first = rest;
    const bool has_mark = !is_ordinary(take_code_point(after_first));
    if (has_mark || adds_prefix_space) word.append(kMark, input.of(rest).origins[0]);
    if (has_mark) rest = after_first;
    word.append(input.of(take_while(rest, is_ordinary)));
    if (!use(word)) return false;
  }
  return true;
}

PreTokenizer parse_metaspace(const Setting& description, PreTokenizer::Kind kind) {
  description["type"].require_one_of({"Metaspace"});
  description["replacement"].require_one_of({kSpaceMark});
  description["split"].require_default(true);
  const Setting scheme = description["prepend_scheme"];
  if (!scheme) return {kind, description["add_prefix_space"].flag_or(true)};
  scheme.require_one_of({"always", "never"});
  return {kind, scheme.text() == "always"};
}

}  // namespace

PreTokenizer PreTokenizer::parse(const Setting& description) {
  description["type"].require_one_of({"BertPreTokenizer", "ByteLevel", "Metaspace", "Sequence"});
  const std::string type = description["type"].text();
  if (type == "BertPreTokenizer") return {};
  if (type == "Metaspace") return parse_metaspace(description, Kind::kMetaspace);
  if (type == "ByteLevel") {
    description["use_regex"].require_default(true);
    return {Kind::kByteLevel, description["add_prefix_space"].flag_or(true)};
  }
  const Setting steps = description["pretokenizers"];
  if (!steps.element(1)) return parse_metaspace(steps.element(0), Kind::kMetaspace);
  steps.element(0)["type"].require_one_of({"WhitespaceSplit"});
  if (steps.element(2)) steps.element(2).refuse();
  return parse_metaspace(steps.element(1), Kind::kSplitMetaspace);
}

bool PreTokenizer::split(TracedView input, const Use& use) const {
  if (input.text.empty()) return true;
  if (kind == Kind::kBert) return split_as_bert(input, use);
  if (kind == Kind::kByteLevel) return split_as_gpt2(input, adds_prefix_space, use);
  if (kind == Kind::kMetaspace) return split_at_marks(input, adds_prefix_space, use);
  for (std::string_view rest = input.text; take_while(rest, is_white_space), !rest.empty();) {
    const std::string_view word = take_while(rest, std::not_fn(is_white_space));
    if (!split_at_marks(input.of(word), adds_prefix_space, use)) return false;
  }
  return true;
}

}  // namespace tapegrad::io
