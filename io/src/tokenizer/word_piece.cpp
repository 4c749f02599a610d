#include "tokenizer/word_piece.h"

#include <algorithm>

#include "code_points.h"

namespace tapegrad::io {

void WordPiece::encode(std::string_view word, const Vocabulary& vocabulary,
                       std::vector<Piece>& pieces) const {
  const auto give_up = [&pieces, first = pieces.size(), unknown = Piece{unknown_id, word.size()}] {
    pieces.resize(first);
    pieces.push_back(unknown);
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
      pieces.push_back({*id, piece.size() - prefix.size()});
      break;
    }
    word.remove_prefix(piece.size() - prefix.size());
  }
}

void WordPiece::decode(std::string_view token, std::string& text) const {
  if (text.empty()) {
    text = token;
  } else if (token.starts_with(continuation_prefix)) {
    text += token.substr(continuation_prefix.size());
  } else {
    text.append(" ").append(token);
  }
}

}  // namespace tapegrad::io
