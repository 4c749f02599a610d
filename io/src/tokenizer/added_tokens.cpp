#include "tokenizer/added_tokens.h"

#include <algorithm>

#include "tapegrad/io/text.h"

namespace tapegrad::io {

void AddedTokens::add(Token token) {
  if (token.content.empty()) return;
  std::vector<Token>& candidates = tokens_[static_cast<uint8_t>(token.content.front())];
  const auto shorter = std::ranges::find_if(
      candidates, [&](const Token& other) { return other.content.size() < token.content.size(); });
  candidates.insert(shorter, std::move(token));
}

std::vector<AddedTokens::Segment> AddedTokens::split(std::string_view text) const {
  std::vector<Segment> segments;
  bool follows_rstrip = false;
  for (size_t position = 0; position < text.size();) {
    const std::string_view rest = text.substr(position);
    const std::vector<Token>& candidates = tokens_[static_cast<uint8_t>(rest.front())];
    const auto match = std::ranges::find_if(
        candidates, [&](const Token& token) { return rest.starts_with(token.content); });
    if (match == candidates.end()) {
      ++position;
      continue;
    }
    const bool is_swallowed = follows_rstrip && match->lstrip &&
                              trim(text.substr(0, position + match->content.size())).empty();
    if (!is_swallowed) segments.push_back({text.substr(0, position), match->id});
    follows_rstrip = match->rstrip;
    text = rest.substr(match->content.size());
    position = 0;
  }
  segments.push_back({text, std::nullopt});
  return segments;
}

}  // namespace tapegrad::io
