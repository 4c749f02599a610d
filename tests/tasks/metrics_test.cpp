#include "tapegrad/tasks/metrics.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tapegrad::testing {
namespace {

TEST(Metrics, MatthewsIsTheTextbookOneForTwoClassesAndZeroForAConstantGuess) {
  // 6 true and 1 false positives, 3 true and 2 false negatives.
  EXPECT_DOUBLE_EQ(tasks::matthews_correlation({{{8, 7, 6}, {4, 5, 3}}}),
                   (6 * 3 - 1 * 2) / std::sqrt(7 * 8 * 4 * 5));
  EXPECT_EQ(tasks::matthews_correlation({{{8, 12, 8}, {4, 0, 0}}}), 0);
}

TEST(Metrics, EqualValuesShareARank) {
  const std::vector<double> a{1, 2, 2, 90};
  EXPECT_DOUBLE_EQ(tasks::spearman_correlation(a, {{1, 2, 3, 4}}), 4.5 / std::sqrt(4.5 * 5));
  EXPECT_EQ(tasks::pearson_correlation(a, {{0.1, 0.1, 0.1, 0.1}}), 0);
}

TEST(Metrics, AnswersAreComparedWithoutCaseArticlesAndPunctuation) {
  EXPECT_EQ(tasks::score_answer("The U.S.\u00A0Army", "us army").exact_match, 1);
  const tasks::AnswerScores partial = tasks::score_answer("red red car", "a red bus");
  EXPECT_EQ(partial.exact_match, 0);
  EXPECT_DOUBLE_EQ(partial.f1, 0.4);
  EXPECT_EQ(tasks::score_answer("", "").f1, 1);
}

}  // namespace
}  // namespace tapegrad::testing
