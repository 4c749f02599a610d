#pragma once

#include <optional>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/sequences.h"

namespace tapegrad {

struct AttentionOptions {
  /// Hides later keys. The last query of a sequence is aligned with its last key.
  bool causal = false;
  /// Dropout on the attention probabilities.
  double dropout = 0;
  /// 1 / sqrt(head size) by default.
  std::optional<double> scale;
};

/// Scaled dot-product attention on packed sequences, with tensors of [tokens, heads, head size].
/// Sequence `i` of `queries` attends to sequence `i` of `keys`; for self-attention they are the
/// same. A query that sees no key gives zeros. Memory is linear in the length.
Variable attention(const Variable& query, const Variable& key, const Variable& value,
                   const Sequences& queries, const Sequences& keys,
                   const AttentionOptions& options = {});

}  // namespace tapegrad
