#include "tapegrad/data/labels.h"

#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using Names = std::vector<std::string>;

data::Examples labelled(const Names& labels) {
  data::Examples examples{.source = "reviews.csv"};
  for (const std::string& label : labels) {
    examples.rows.push_back({.label = label, .line = std::ssize(examples.rows) + 2});
  }
  return examples;
}

using Ids = std::vector<int64_t>;

Ids ids(const Names& labels, const data::Classes& classes) {
  return data::label_ids(labelled(labels), classes);
}

TEST(Labels, NumbersAreSortedAsNumbers) {
  EXPECT_EQ(data::distinct_labels(labelled({"10", "2", "-1", "2"})), (Names{"-1", "2", "10"}));
  EXPECT_EQ(data::distinct_labels(labelled({"b", "10", "2"})), (Names{"10", "2", "b"}));
}

TEST(Labels, ASecondSpellingIsNotANewClass) {
  EXPECT_TRUE(throws(
      [] {
        data::distinct_labels(labelled({"spam", "ham", "Spam"}));
      },
      R"(reviews.csv:4: the label "Spam" looks like "spam" on line 2)"));
  for (const char* one : {"1.0", "01", "+1", "1,0", "1.", "１"}) {
    EXPECT_TRUE(throws([&] { data::distinct_labels(labelled({"1", one})); }, "looks like"));
  }
}

TEST(Labels, LookAlikesAreRefusedAndMarksCount) {
  for (const char* other : {"late delivery.", "late_delivery", "late  delivery", "ｌate delivery",
                            "late\u00A0delivery", "late delivery\u200B"}) {
    EXPECT_TRUE(throws(
        [&] {
          data::distinct_labels(labelled({"late delivery", other}));
        },
        "looks like"));
  }
  EXPECT_EQ(data::distinct_labels(labelled({"C", "C#", "C++", "C-", ".", "_"})).size(), 6);
}

TEST(Labels, HowAnAccentIsComposedMakesNoDifference) {
  EXPECT_EQ(data::distinct_labels(labelled({"caf\u00E9", "cafe\u0301"})), Names{"caf\u00E9"});
  EXPECT_EQ(ids({"cafe\u0301", "caf\u00E9"}, {.names = {"bar", "caf\u00E9"}}), (Ids{1, 1}));
}

TEST(Labels, TheirNumberIsLimited) {
  Names many;
  for (size_t i = 0; i <= data::kMaxLabels; ++i) many.push_back(std::to_string(i));
  EXPECT_TRUE(throws([&] { data::distinct_labels(labelled(many)); }, ":10002: there are more"));
}

TEST(Labels, AreMatchedByNameAndNumbersByValue) {
  EXPECT_EQ(ids({"bad", "good"}, {.names = {"good", "bad"}}), (Ids{1, 0}));
  EXPECT_EQ(ids({"1", "2.0"}, {.names = {"1", "2"}}), (Ids{0, 1}));
  EXPECT_TRUE(throws([] { ids({"0"}, {.names = {"1", "2"}}); }, "not one of"));
  EXPECT_TRUE(throws(
      [] {
        ids({"good", "godo"}, {.names = {"good", "bad"}});
      },
      R"(reviews.csv:3: label "godo" is not one of the model's labels ("good", "bad"))"));
}

TEST(Labels, NumbersArePositionsOnlyInAListThatWeDidNotSort) {
  EXPECT_EQ(ids({"1", "0"}, {.names = {"good", "bad"}}), (Ids{1, 0}));
  EXPECT_TRUE(throws([] { ids({"0", "2"}, {.names = {"good", "bad"}}); }, R"(:3: label "2")"));
  EXPECT_TRUE(throws(
      [] {
        ids({"1", "0"}, {.names = {"bad", "good"}, .from_data = true});
      },
      "not one of"));
}

}  // namespace
}  // namespace tapegrad::testing
