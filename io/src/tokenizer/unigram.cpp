#include "tokenizer/unigram.h"

#include <algorithm>

#include <utility>
#include "tokenizer/pre_tokenizer.h"

namespace tapegrad::io {

Unigram::Unigram(std::vector<double> scores, int32_t unknown_id)
    : scores_(std::move(scores)),
      unknown_id_(unknown_id),
      unknown_score_(std::ranges::min(scores_) - 10) {}

void Unigram::encode(std::string_view word, const Vocabulary& vocabulary,
                     std::vector<Piece>& pieces) const {
  // The best way to reach each byte: its score, and its last piece. Of equals, the first found.
  struct Path {
    double score = 0;
    int32_t id = 0;
    uint32_t length = 0;
  };
  std::vector<Path> best(word.size() + 1);
  const auto starts_character = [&](size_t i) {
    return i == word.size() || !is_continuation_byte(word[i]);
  };

  for (size_t begin = 0; begin < word.size(); ++begin) {
    if (!starts_character(begin)) continue;
    bool is_one_character = true;
    for (size_t end = begin + 1; end <= word.size(); ++end) {
      if (!starts_character(end)) continue;
      if (!is_one_character && end - begin > vocabulary.longest_token()) break;
      const std::optional<int32_t> id = vocabulary.find(word.substr(begin, end - begin));
      const bool is_piece = id && *id < std::ssize(scores_);
      if (!std::exchange(is_one_character, false) && !is_piece) continue;
      const Path path{best[begin].score + (is_piece ? scores_[*id] : unknown_score_),
                      is_piece ? *id : unknown_id_, static_cast<uint32_t>(end - begin)};
      if (best[end].length == 0 || path.score > best[end].score) best[end] = path;
    }
  }

  const int64_t first = std::ssize(pieces);
  for (size_t end = word.size(); end > 0; end -= best[end].length) {
    const bool fuses = best[end].id == unknown_id_ && std::ssize(pieces) > first &&
                       pieces.back().id == unknown_id_;
    if (!fuses) pieces.push_back({best[end].id, 0});
    pieces.back().length += best[end].length;
  }
  std::reverse(pieces.begin() + first, pieces.end());
}

void Unigram::decode(std::string_view token, std::string& text) {
  if (token.starts_with(kSpaceMark)) {
    token.remove_prefix(kSpaceMark.size());
    if (!text.empty()) text += ' ';
  }
  text += token;
}

}  // namespace tapegrad::io
