#include "tokenizer/word_piece.h"

#include <algorithm>

#include "code_points.h"

namespace tapegrad::io {

void WordPiece::encode(std::string_view word, const Vocabulary& vocabulary,
                       std::vector<int32_t>& ids) const {
  const size_t first = ids.size();
  const auto give_up = [&] {
    ids.resize(first);
    ids.push_back(unknown_id);
  };
  if (std::ssize(word) - std::ranges::count_if(word, is_continuation_byte) > longest_word) {
    return give_up();
  }

  std::string piece;
  for (std::string_view prefix; !word.empty(); prefix = continuation_prefix) {
    piece.assign(prefix).append(word.substr(0, vocabulary.longest_token()));
    // A cut inside a character finds nothing, since every token is whole UTF-8.
    for (;; piece.pop_back()) {
      if (piece.size() == prefix.size()) return give_up();
      const std::optional<int32_t> id = vocabulary.find(piece);
      if (!id || *id >= piece_count) continue;
      ids.push_back(*id);
      break;
    }
    word.remove_prefix(piece.size() - prefix.size());
  }
}

}  // namespace tapegrad::io
