#include <cmath>

#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

double share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

void Tally::operator+=(const Tally& other) {
  expected += other.expected;
  predicted += other.predicted;
  right += other.right;
}

ClassMetrics Tally::metrics(std::string label) const {
  return {.label = std::move(label),
          .precision = share(right, predicted),
          .recall = share(right, expected),
          .f1 = share(2 * right, expected + predicted),
          .support = expected};
}

double macro_f1(std::span<const ClassMetrics> classes) {
  double total = 0;
  for (const ClassMetrics& one : classes) total += one.f1;
  return total * share(1, std::ssize(classes));
}

double matthews_correlation(std::span<const Tally> classes) {
  Tally all;
  for (const Tally& one : classes) all += one;
  // The covariance of two one-hot variables, times the square of the number of rows.
  const auto covariance = [&](int64_t agreeing, int64_t Tally::*a, int64_t Tally::*b) {
    int64_t total = agreeing * all.expected;
    for (const Tally& one : classes) total -= one.*a * one.*b;
    return static_cast<double>(total);
  };
  const double spread = std::sqrt(covariance(all.expected, &Tally::expected, &Tally::expected) *
                                  covariance(all.expected, &Tally::predicted, &Tally::predicted));
  return spread == 0 ? 0 : covariance(all.right, &Tally::expected, &Tally::predicted) / spread;
}

}  // namespace tapegrad::tasks
