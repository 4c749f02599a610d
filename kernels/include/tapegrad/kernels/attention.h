#pragma once

// The arguments of the attention kernels.

#include "tapegrad/kernels/dropout_mask.h"
#include "tapegrad/kernels/sequences.h"

namespace tapegrad::kernels {

/// Attention's inputs, or their gradients. They have any strides but a last one of 1.
struct AttentionOperands {
  Tensor query;  ///< [tokens, heads, head size], like the next two.
  Tensor key;
  Tensor value;
  /// Optional, [tokens, heads, buckets]. Before it is scaled, the dot product of a query and a key
  /// gains from each of the two the entry for the bucket of their distance.
  Tensor query_bias;
  Tensor key_bias;
};

/// The positions from `begin` up to `end`.
struct Interval {
  int64_t begin;
  int64_t end;

  constexpr int64_t size() const { return end - begin; }
};

/// Which keys the queries of one sequence see: a band along the diagonal of its scores.
struct Band {
  static constexpr int64_t kUnlimited = int64_t{1} << 32;

  /// A causal mask aligns the last query with the last key, as a cache of earlier keys needs.
  constexpr Band(int64_t query_count, int64_t key_count, bool causal, int64_t window)
      : queries(query_count),
        keys(key_count),
        shift(causal ? keys - queries : 0),
        before(window),
        after(causal ? 0 : window) {}

  constexpr int64_t distance(int64_t query, int64_t key) const { return key - query - shift; }
  constexpr bool sees(int64_t query, int64_t key) const {
    return query < queries && key < keys && distance(query, key) >= -before &&
           distance(query, key) <= after;
  }

  /// The keys that any of `count` queries from `first` on see, and the reverse.
  constexpr Interval keys_seen(int64_t first, int64_t count = 1) const {
    return clipped(first + shift - before, first + count + shift + after, keys);
  }
  constexpr Interval queries_seeing(int64_t first, int64_t count) const {
    return clipped(first - shift - after, first + count - shift + before, queries);
  }

  int64_t queries, keys, shift, before, after;

 private:
  static constexpr Interval clipped(int64_t begin, int64_t end, int64_t size) {
    return {std::clamp<int64_t>(begin, 0, size), std::clamp<int64_t>(end, 0, size)};
  }
};

/// The buckets of the distances from -reach to reach. Longer ones get those at the ends.
struct Buckets {
  const int64_t* table;
  int64_t reach;

  constexpr int64_t of(int64_t distance) const {
    return table[reach + std::clamp(distance, -reach, reach)];
  }
};

/// Sequence `i` of `queries` attends to sequence `i` of `keys`.
struct Attention {
  Sequences queries;
  Sequences keys;
  double scale = 1;
  bool causal = false;
  int64_t window = Band::kUnlimited;
  Tensor buckets;  ///< The table of Buckets, if there is a bias.
  DropoutMask dropout;

  Band band(int64_t sequence) const {
    return {queries.length(sequence), keys.length(sequence), causal, window};
  }
  Buckets buckets_on_cpu() const { return {buckets.data<int64_t>(), buckets.numel() / 2}; }

  /// The element of the dropout mask for the first key of a query token and head.
  static constexpr uint64_t first_mask_element(int64_t token, int64_t head, int64_t heads) {
    return static_cast<uint64_t>(token * heads + head) << 32;
  }
};

}  // namespace tapegrad::kernels
