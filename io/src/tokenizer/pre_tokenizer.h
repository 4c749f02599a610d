#pragma once

#include <functional>

#include "tokenizer/setting.h"
#include "tokenizer/traced.h"

namespace tapegrad::io {

/// SentencePiece's stand-in for a space.
constexpr std::string_view kSpaceMark = "▁";

/// Splits text into the words that a model cuts further.
struct PreTokenizer {
  enum class Kind : uint8_t {
    kBert,           ///< White space separates words, and a punctuation mark is one by itself.
    kByteLevel,      ///< GPT-2's pattern. A word keeps the space before it.
    kMetaspace,      ///< A space becomes kSpaceMark, and begins a word.
    kSplitMetaspace  ///< The same, after splitting at any white space.
  };

  Kind kind = Kind::kBert;
  /// Makes the first word look like the others.
  bool adds_prefix_space = false;

  static PreTokenizer parse(const Setting& description);

  /// Calls `use` with each word, until it returns false; and then returns false too.
  using Use = std::function<bool(TracedView word)>;
  bool split(TracedView input, const Use& use) const;
};

}  // namespace tapegrad::io
