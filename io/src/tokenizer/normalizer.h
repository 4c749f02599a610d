#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::io {

/// BertNormalizer. The steps run in the order of the fields.
struct Normalizer {
  /// Deletes control characters, and turns all white space into plain spaces.
  bool clean_text = true;
  /// Puts spaces around each Chinese character.
  bool handle_chinese_chars = true;
  /// Follows `lowercase` unless it is set.
  std::optional<bool> strip_accents;
  bool lowercase = true;

  std::string apply(std::string_view text) const;
};

}  // namespace tapegrad::io
