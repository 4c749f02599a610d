#include <algorithm>
#include <cmath>
#include <map>

#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {

double average_precision(std::span<const double> labels, std::span<const double> scores) {
  std::map<double, Tally, std::greater<>> by_score;  // Equal scores pass a threshold together.
  for (size_t row = 0; row < labels.size(); ++row)
    by_score[scores[row]] += {.predicted = 1, .right = labels[row] == 1 ? 1 : 0};
  Tally passed;
  double area = 0;
  for (const auto& [score, rows] : by_score) {
    passed += rows;
    area += static_cast<double>(rows.right) * passed.metrics().precision;
  }
  return area / static_cast<double>(std::max<int64_t>(passed.right, 1));
}

std::vector<std::string> RankingMetrics::names() {
  return {"accuracy@1", "mrr@10", "ndcg@10", "recall@1", "recall@10"};
}

void RankingMetrics::add(const std::vector<bool>& hits, int64_t relevant) {
  ++queries_;
  if (relevant == 0) return;
  double gain = 0;
  double best_gain = 0;
  int64_t found = 0;
  for (int64_t rank = 1; rank <= kDepth; ++rank) {
    const double discount = 1 / std::log2(rank + 1);
    if (rank <= relevant) best_gain += discount;
    if (rank > std::ssize(hits) || !hits[rank - 1]) continue;
    gain += discount;
    if (found++ == 0) totals_["mrr@10"] += 1 / static_cast<double>(rank);
  }
  const double share = 1 / static_cast<double>(relevant);
  if (!hits.empty() && hits[0]) {
    totals_["accuracy@1"] += 1;
    totals_["recall@1"] += share;
  }
  totals_["recall@10"] += static_cast<double>(found) * share;
  totals_["ndcg@10"] += gain / best_gain;
}

Metrics RankingMetrics::means() const {
  Metrics means = totals_;
  for (const std::string& name : names()) means[name] /= static_cast<double>(queries_);
  return means;
}

}  // namespace tapegrad::tasks
