#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace tapegrad::io {

/// Tokens and their ids, in both directions.
class Vocabulary {
 public:
  /// A token that is entered twice keeps its last id.
  void enter(const std::string& token, int32_t id) {
    if (id >= size()) tokens_.resize(id + 1);
    tokens_[id] = token;
    ids_[token] = id;
    longest_token_ = std::max(longest_token_, token.size());
  }

  std::optional<int32_t> find(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  /// One more than the largest id.
  int32_t size() const { return static_cast<int32_t>(tokens_.size()); }
  const std::string& token(int32_t id) const { return tokens_[id]; }
  /// In bytes.
  size_t longest_token() const { return longest_token_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, int32_t, Hash, std::equal_to<>> ids_;
  std::vector<std::string> tokens_;
  size_t longest_token_ = 0;
};

}  // namespace tapegrad::io
