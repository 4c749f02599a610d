#include "embedding/search.h"

#include <algorithm>
#include <cmath>

#include "embedding/losses.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

constexpr int64_t kQueriesInABlock = 512;
constexpr int64_t kDocumentsInABlock = 2048;

/// What one query has found so far.
struct Progress {
  /// Takes its `cosines` with the documents from `first` on, and the exponentials of their logits.
  void add(const Query& query, int64_t first, std::span<const float> cosines,
           const float* weights) {
    const int64_t own = query.own.value_or(-1) - first;
    for (int64_t i = 0; i < std::ssize(cosines); ++i) {
      if (i == own) continue;
      all += weights[i];
      if (std::ssize(hits) == RankingMetrics::kDepth) {
        if (cosines[i] <= hits.back().cosine) continue;
        hits.pop_back();
      }
      hits.insert(
          std::ranges::upper_bound(hits, cosines[i], std::greater(), &SearchResult::Hit::cosine),
          {first + i, cosines[i]});
    }
    for (auto next = std::ranges::lower_bound(query.relevant, first);
         next != query.relevant.end() && *next < first + std::ssize(cosines); ++next) {
      if (*next != query.own) relevant += weights[*next - first];
    }
  }

  std::vector<SearchResult::Hit> hits;
  double all = 0;
  double relevant = 0;
};

Tensor block_of(const Tensor& vectors, int64_t first, int64_t count) {
  return vectors.slice(0, first, std::min(first + count, vectors.size(0)));
}

}  // namespace

std::vector<SearchResult> search(std::span<const Query> queries, const Tensor& query_vectors,
                                 const Tensor& corpus_vectors) {
  const PrecisionScope exact(Precision::kFloat32);
  const Tensor units = models::normalize(query_vectors).value();
  std::vector<Progress> progress(queries.size());
  for (int64_t document = 0; document < corpus_vectors.size(0); document += kDocumentsInABlock) {
    const Variable documents =
        models::normalize(block_of(corpus_vectors, document, kDocumentsInABlock));
    const int64_t width = documents.size(0);
    for (int64_t query = 0; query < units.size(0); query += kQueriesInABlock) {
      const Tensor some = block_of(units, query, kQueriesInABlock);
      const Variable cosines = matmul(some, transpose(documents, 0, 1));
      const Tensor weights = exp(cosines * kCosineScale).value();
      parallel_for(some.size(0), 16, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          progress[query + i].add(queries[query + i], document,
                                  std::span(cosines.value().data<float>() + i * width, width),
                                  weights.data<float>() + i * width);
        }
      });
    }
  }
  std::vector<SearchResult> results;
  results.reserve(queries.size());
  for (auto& [hits, all, relevant] : progress)
    results.push_back({std::move(hits), std::log(all / relevant)});
  return results;
}

}  // namespace tapegrad::tasks
