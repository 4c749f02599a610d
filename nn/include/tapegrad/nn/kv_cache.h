#pragma once

#include <optional>
#include <span>

#include "tapegrad/ops/attention.h"

namespace tapegrad::nn {

/// The keys and values that one attention layer has seen, for a batch of sequences of one length.
/// Its memory is allocated once, for `capacity` positions, and reused after truncate.
class KvCache {
 public:
  /// Without a `dtype`, it keeps that of the keys.
  explicit KvCache(int64_t capacity, std::optional<DType> dtype = {})
      : capacity_(capacity), dtype_(dtype) {}

  int64_t sequences() const { return sequences_; }
  int64_t length() const { return length_; }

  /// Both are [sequences, length, heads, head size]. No gradient can pass through a cache.
  void append(const Variable& keys, const Variable& values);
  /// Forgets the positions from `length` on. An empty cache takes any number of sequences.
  void truncate(int64_t length);
  /// Sequence `i` becomes what sequence `sources[i]` was, and their number may change. Those that
  /// keep their place are not touched.
  void reorder(std::span<const int64_t> sources);

  /// Lets `queries`, of [sequences, length, heads, head size], attend to all cached positions.
  Variable attend(const Variable& queries, const AttentionOptions& options) const;

 private:
  int64_t capacity_;
  std::optional<DType> dtype_;
  int64_t sequences_ = 0;
  int64_t length_ = 0;
  /// [keys and values, room for sequences, heads, capacity, head size]. A step reads each head in
  /// one stretch.
  Tensor store_;
};

}  // namespace tapegrad::nn
