#include <algorithm>
#include <cmath>
#include <numeric>

#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

/// Doubled, which changes no correlation.
std::vector<double> ranks_of(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto equal = std::ranges::equal_range(sorted, value);
    ranks.push_back(
        static_cast<double>((equal.begin() - sorted.begin()) + (equal.end() - sorted.begin())));
  }
  return ranks;
}

bool is_constant(std::span<const double> values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

double sum_of_products(std::span<const double> a, std::span<const double> b) {
  const double mean_a = std::accumulate(a.begin(), a.end(), 0.0) / static_cast<double>(a.size());
  const double mean_b = std::accumulate(b.begin(), b.end(), 0.0) / static_cast<double>(b.size());
  double total = 0;
  for (size_t i = 0; i < a.size(); ++i) total += (a[i] - mean_a) * (b[i] - mean_b);
  return total;
}

}  // namespace

double pearson_correlation(std::span<const double> a, std::span<const double> b) {
  if (is_constant(a) || is_constant(b)) return 0;
  return sum_of_products(a, b) / std::sqrt(sum_of_products(a, a) * sum_of_products(b, b));
}

double spearman_correlation(std::span<const double> a, std::span<const double> b) {
  return pearson_correlation(ranks_of(a), ranks_of(b));
}

}  // namespace tapegrad::tasks
