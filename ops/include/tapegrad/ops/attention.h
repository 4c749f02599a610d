#pragma once

#include <optional>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/sequences.h"

namespace tapegrad {

/// Learned terms by the distance from a query to a key: the key's position less the query's. They
/// are added to the dot product, before it is scaled.
struct RelativeBias {
  /// The bucket of each distance from -n to n. Longer ones get the buckets at the ends.
  Tensor buckets;
  /// [queries, heads, buckets]: each query's term for each bucket. With [1, heads, buckets], all
  /// queries have the same.
  Variable query;
  /// The same for the keys. Either may be undefined.
  Variable key;
};

struct AttentionOptions {
  /// Hides later keys. The last query of a sequence is aligned with its last key.
  bool causal = false;
  /// Dropout on the attention probabilities.
  double dropout = 0;
  /// 1 / sqrt(head size) by default.
  std::optional<double> scale;
  /// Hides the keys that are farther than this from a query. They cost no time.
  std::optional<int64_t> window;
  RelativeBias bias;
};

/// Scaled dot-product attention on packed sequences, with tensors of [tokens, heads, head size].
/// Sequence `i` of `queries` attends to sequence `i` of `keys`; for self-attention they are the
/// same. A query that sees no key gives zeros. Memory is linear in the length.
Variable attention(const Variable& query, const Variable& key, const Variable& value,
                   const Sequences& queries, const Sequences& keys,
                   const AttentionOptions& options = {});

}  // namespace tapegrad
