#pragma once

#include <array>
#include <unordered_map>

#include "tokenizer/traced.h"
#include "tokenizer/vocabulary.h"

namespace tapegrad::io {

/// Byte-level BPE: a word starts as its bytes, and neighbours merge in the order that was learned.
class BytePairs {
 public:
  /// These two throw if the vocabulary lacks a byte, or a token of the merge.
  explicit BytePairs(const Vocabulary& vocabulary);
  void add_merge(const std::string& left, const std::string& right, const Vocabulary& vocabulary);
  int32_t merge_count() const { return next_rank_; }

  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Piece>& pieces) const;
  static void decode(std::string_view token, std::string& text);

 private:
  struct Merge {
    int32_t rank;
    int32_t id;
  };

  std::array<int32_t, 256> id_of_byte_{};
  std::unordered_map<uint64_t, Merge> merges_;
  int32_t next_rank_ = 0;
};

}  // namespace tapegrad::io
