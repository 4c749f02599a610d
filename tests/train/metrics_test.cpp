#include "tapegrad/train/metrics.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tapegrad::testing {
namespace {

std::vector<train::Entity> entities(const std::vector<std::string_view>& tags) {
  return train::entities_in(tags);
}

TEST(Metrics, MatthewsIsTheTextbookOneForTwoClassesAndZeroForAConstantGuess) {
  // 6 true and 1 false positives, 3 true and 2 false negatives.
  EXPECT_DOUBLE_EQ(train::matthews_correlation({{{8, 7, 6}, {4, 5, 3}}}),
                   (6 * 3 - 1 * 2) / std::sqrt(7 * 8 * 4 * 5));
  EXPECT_EQ(train::matthews_correlation({{{8, 12, 8}, {4, 0, 0}}}), 0);
}

TEST(Metrics, EqualValuesShareARank) {
  const std::vector<double> a{1, 2, 2, 90};
  EXPECT_DOUBLE_EQ(train::spearman_correlation(a, {{1, 2, 3, 4}}), 4.5 / std::sqrt(4.5 * 5));
  EXPECT_EQ(train::pearson_correlation(a, {{0.1, 0.1, 0.1, 0.1}}), 0);
}

TEST(Metrics, EntitiesAreReadInAnyTaggingScheme) {
  const std::vector<train::Entity> expected{{"x", 0, 2}, {"x", 2, 3}, {"y-z", 4, 5}};
  EXPECT_EQ(entities({"B-x", "I-x", "B-x", "O", "B-y-z"}), expected);
  EXPECT_EQ(entities({"I-x", "I-x", "B-x", "O", "I-y-z"}), expected);
  EXPECT_EQ(entities({"B-x", "E-x", "S-x", "O", "S-y-z"}), expected);
  EXPECT_EQ(entities({"B-x", "L-x", "U-x", "O", "U-y-z"}), expected);
  EXPECT_EQ(entities({"B_x", "I_x", "B_x", "O", "B_y-z"}), expected);
  EXPECT_EQ(entities({"B-x", "I-y"}).size(), 2);
}

TEST(Metrics, AnswersAreComparedWithoutCaseArticlesAndPunctuation) {
  EXPECT_EQ(train::score_answer("The U.S.\u00A0Army", "us army").exact_match, 1);
  const train::AnswerScores partial = train::score_answer("red red car", "a red bus");
  EXPECT_EQ(partial.exact_match, 0);
  EXPECT_DOUBLE_EQ(partial.f1, 0.4);
  EXPECT_EQ(train::score_answer("", "").f1, 1);
}

}  // namespace
}  // namespace tapegrad::testing
