#include "tokenizer/added_tokens.h"

#include <algorithm>

namespace tapegrad::io {

void AddedTokens::add(std::string content, int32_t id) {
  if (content.empty()) return;
  std::vector<Token>& candidates = tokens_[static_cast<uint8_t>(content.front())];
  const auto shorter = std::ranges::find_if(
      candidates, [&](const Token& token) { return token.content.size() < content.size(); });
  candidates.insert(shorter, {std::move(content), id});
}

std::vector<AddedTokens::Segment> AddedTokens::split(std::string_view text) const {
  std::vector<Segment> segments;
  for (size_t position = 0; position < text.size();) {
    const std::string_view rest = text.substr(position);
    const std::vector<Token>& candidates = tokens_[static_cast<uint8_t>(rest.front())];
    const auto match = std::ranges::find_if(
        candidates, [&](const Token& token) { return rest.starts_with(token.content); });
    if (match == candidates.end()) {
      ++position;
      continue;
    }
    segments.push_back({text.substr(0, position), match->id});
    text = rest.substr(match->content.size());
    position = 0;
  }
  segments.push_back({text, std::nullopt});
  return segments;
}

}  // namespace tapegrad::io
