#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

/// Strings, such as `[SEP]`, that are a token wherever they occur.
class AddedTokens {
 public:
  /// Ordinary text, and the added token that ends it unless it is the last.
  struct Segment {
    std::string_view text;
    std::optional<int32_t> id;
    /// The added token, with any white space that it swallowed.
    std::string_view token;
  };

  /// `lstrip` and `rstrip` swallow the white space on that side. A `single_word` is no token
  /// within a longer word.
  struct Token {
    std::string content;
    int32_t id;
    bool lstrip = false;
    bool rstrip = false;
    bool single_word = false;
  };

  void add(Token token);

  /// Of tokens that overlap, the leftmost wins, and then the longest.
  std::vector<Segment> split(std::string_view text) const;

 private:
  /// By first byte, longest first.
  std::array<std::vector<Token>, 256> tokens_;
};

}  // namespace tapegrad::io
