#pragma once

#include <span>
#include <string>

#include "tapegrad/tasks/evaluation.h"

namespace tapegrad::tasks {

/// The counts of one class. A ratio of them that would be 0 / 0 is 0.
struct Tally {
  int64_t expected = 0;
  int64_t predicted = 0;
  int64_t right = 0;

  void operator+=(const Tally& other);
  ClassMetrics metrics(std::string label = {}) const;
};

double macro_f1(std::span<const ClassMetrics> classes);
/// For single-label classification with any number of classes.
double matthews_correlation(std::span<const Tally> classes);

/// Both are 0 if a side is constant. Equal values share a rank.
double pearson_correlation(std::span<const double> a, std::span<const double> b);
double spearman_correlation(std::span<const double> a, std::span<const double> b);

/// The area under the steps of the precision-recall curve, for `labels` of 0 and 1.
double average_precision(std::span<const double> labels, std::span<const double> scores);

/// The means over queries that sentence-transformers' evaluators give.
class RankingMetrics {
 public:
  static constexpr int64_t kDepth = 10;
  static std::vector<std::string> names();

  /// `hits` says which of a query's first kDepth results are among its `relevant` documents.
  void add(const std::vector<bool>& hits, int64_t relevant);
  Metrics means() const;

 private:
  Metrics totals_;
  int64_t queries_ = 0;
};

/// SQuAD's scores for an answer, from 0 to 1. They ignore case, articles and ASCII punctuation.
struct AnswerScores {
  double exact_match = 0;
  double f1 = 0;
};
AnswerScores score_answer(std::string_view predicted, std::string_view expected);

}  // namespace tapegrad::tasks
