#pragma once

#include <optional>

#include "tokenizer/setting.h"
#include "tokenizer/traced.h"

namespace tapegrad::io {

/// SentencePiece's precompiled normalisation: a double-array trie from characters to what replaces
/// them, applied as `tokenizers` does.
class CharacterMap {
 public:
  /// From the trie's size, the trie, and the strings.
  explicit CharacterMap(std::string_view bytes);
  static CharacterMap from_base64(const Setting& encoded);

  Traced operator()(TracedView input) const;

 private:
  /// The replacement for the shortest start of `part` that has one.
  std::optional<std::string_view> find(std::string_view part) const;
  bool replace(TracedView part, Traced& result) const;

  std::vector<uint32_t> trie_;
  /// Each ends with a NUL.
  std::string replacements_;
};

}  // namespace tapegrad::io
