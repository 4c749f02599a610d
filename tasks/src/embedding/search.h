#pragma once

#include <span>
#include <vector>

#include "tapegrad/core/tensor.h"

namespace tapegrad::tasks {

struct Query {
  /// Positions in the corpus, in ascending order.
  std::span<const int64_t> relevant;
  /// The query's own position, if it is in the corpus. It does not find itself.
  std::optional<int64_t> own;
};

struct SearchResult {
  struct Hit {
    int64_t document;
    float cosine;
  };
  /// The best RankingMetrics::kDepth, in order. Of equals, the earlier document comes first.
  std::vector<Hit> hits;
  /// The cross-entropy of choosing a relevant document among all.
  double loss = 0;
};

/// An exact search by cosine. The scores are computed in blocks, and never held all at once.
std::vector<SearchResult> search(std::span<const Query> queries, const Tensor& query_vectors,
                                 const Tensor& corpus_vectors);

}  // namespace tapegrad::tasks
