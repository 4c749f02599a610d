#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "code_points.h"

namespace tapegrad::io {

/// A part of a Traced.
struct TracedView {
  std::string_view text;
  std::span<const uint32_t> origins;

  /// `part` must lie in `text`.
  TracedView of(std::string_view part) const {
    return {part, origins.subspan(part.data() - text.data(), part.size())};
  }
};

/// Text on its way through the tokenizer. Each byte knows where the character that it came from
/// begins in the original, which is how tokens get their offsets.
struct Traced {
  std::string text;
  std::vector<uint32_t> origins;

  void append(char32_t character, uint32_t origin) {
    append_utf8(text, character);
    origins.resize(text.size(), origin);
  }
  void append(TracedView part) {
    text += part.text;
    origins.insert(origins.end(), part.origins.begin(), part.origins.end());
  }

  operator TracedView() const { return {text, origins}; }
};

/// A token, and how many bytes of its word it covers.
struct Piece {
  int32_t id;
  size_t length;
};

}  // namespace tapegrad::io
