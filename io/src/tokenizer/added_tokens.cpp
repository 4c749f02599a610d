#include "tokenizer/added_tokens.h"

#include <algorithm>

#include "code_points.h"
#include "tapegrad/io/text.h"
#include "tokenizer/unicode.h"

namespace tapegrad::io {
namespace {

/// Whether the character that has this byte is part of a word.
bool is_in_word(std::string_view text, size_t position) {
  if (position >= text.size()) return false;
  while (position > 0 && is_continuation_byte(text[position])) --position;
  text.remove_prefix(position);
  return unicode::is_word_character(take_code_point(text));
}

}  // namespace

void AddedTokens::add(Token token) {
  if (token.content.empty()) return;
  std::vector<Token>& candidates = tokens_[static_cast<uint8_t>(token.content.front())];
  const auto shorter = std::ranges::find_if(
      candidates, [&](const Token& other) { return other.content.size() < token.content.size(); });
  candidates.insert(shorter, std::move(token));
}

std::vector<AddedTokens::Segment> AddedTokens::split(std::string_view text) const {
  std::vector<Segment> segments;
  size_t done = 0;
  for (size_t position = 0; position < text.size();) {
    const std::string_view rest = text.substr(position);
    const std::vector<Token>& candidates = tokens_[static_cast<uint8_t>(rest.front())];
    const auto match = std::ranges::find_if(
        candidates, [&](const Token& token) { return rest.starts_with(token.content); });
    if (match == candidates.end()) {
      ++position;
      continue;
    }
    size_t begin = position;
    size_t end = position += match->content.size();
    if (match->single_word && ((begin > 0 && is_in_word(text, begin - 1)) || is_in_word(text, end)))
      continue;
    const std::string_view before = text.substr(done, begin - std::min(begin, done));
    if (match->lstrip) begin = done + trim_end(before).size();
    if (match->rstrip) end = end < done ? done : text.size() - trim_start(text.substr(end)).size();
    // A token of white space may lie in what an earlier one swallowed.
    if (begin < end) {
      segments.push_back({before.substr(0, begin - std::min(begin, done)), match->id,
                          text.substr(begin, end - begin)});
    }
    done = end;
  }
  segments.push_back({text.substr(done)});
  return segments;
}

}  // namespace tapegrad::io
