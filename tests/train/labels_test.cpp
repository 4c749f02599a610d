#include "tapegrad/train/labels.h"
#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using Names = std::vector<std::string>;
using train::ExampleReader;

train::Examples labelled(const Names& labels) {
  train::Examples examples{.source = "reviews.csv"};
  for (const std::string& label : labels) {
    examples.rows.push_back({.label = label, .line = std::ssize(examples.rows) + 2});
  }
  return examples;
}

using Ids = std::vector<int64_t>;

Ids ids(const Names& labels, const models::BertConfig& config) {
  return train::label_ids(labelled(labels), config);
}

train::Examples read(std::string_view csv, const train::ColumnOptions& options = {},
                     const Names& trained = {}) {
  const TemporaryFolder folder;
  return ExampleReader(folder.write("data.csv", csv), options, ExampleReader::Labels::kRequired,
                       trained)
      .read_all();
}

TEST(Labels, NumbersAreSortedAsNumbers) {
  EXPECT_EQ(train::distinct_labels(labelled({"10", "2", "-1", "2"})), (Names{"-1", "2", "10"}));
  EXPECT_EQ(train::distinct_labels(labelled({"b", "10", "2"})), (Names{"10", "2", "b"}));
}

TEST(Labels, ASecondSpellingIsNotANewClass) {
  EXPECT_TRUE(throws(
      [] {
        train::distinct_labels(labelled({"spam", "ham", "Spam"}));
      },
      R"(reviews.csv:4: the label "Spam" looks like "spam" on line 2)"));
  for (const char* one : {"1.0", "01", "+1", "1,0", "1.", "１"}) {
    EXPECT_TRUE(throws([&] { train::distinct_labels(labelled({"1", one})); }, "looks like"));
  }
}

TEST(Labels, LookAlikesAreRefusedAndMarksCount) {
  for (const char* other : {"late delivery.", "late_delivery", "late  delivery", "ｌate delivery",
                            "late\u00A0delivery", "late delivery\u200B"}) {
    EXPECT_TRUE(throws(
        [&] {
          train::distinct_labels(labelled({"late delivery", other}));
        },
        "looks like"));
  }
  EXPECT_EQ(train::distinct_labels(labelled({"C", "C#", "C++", "C-", ".", "_"})).size(), 6);
}

TEST(Labels, HowAnAccentIsComposedMakesNoDifference) {
  EXPECT_EQ(train::distinct_labels(labelled({"caf\u00E9", "cafe\u0301"})), Names{"caf\u00E9"});
  EXPECT_EQ(ids({"cafe\u0301", "caf\u00E9"}, {.labels = {"bar", "caf\u00E9"}}), (Ids{1, 1}));
}

TEST(Labels, TheirNumberIsLimited) {
  Names many;
  for (size_t i = 0; i <= train::kMaxLabels; ++i) many.push_back(std::to_string(i));
  EXPECT_TRUE(throws([&] { train::distinct_labels(labelled(many)); }, ":10002: there are more"));
}

TEST(Labels, AreMatchedByNameAndNumbersByValue) {
  EXPECT_EQ(ids({"bad", "good"}, {.labels = {"good", "bad"}}), (Ids{1, 0}));
  EXPECT_EQ(ids({"1", "2.0"}, {.labels = {"1", "2"}}), (Ids{0, 1}));
  EXPECT_TRUE(throws([] { ids({"0"}, {.labels = {"1", "2"}}); }, "not one of"));
  EXPECT_TRUE(throws(
      [] {
        ids({"good", "godo"}, {.labels = {"good", "bad"}});
      },
      R"(reviews.csv:3: label "godo" is not one of the model's labels ("good", "bad"))"));
}

TEST(Labels, NumbersArePositionsOnlyInAListThatWeDidNotSort) {
  EXPECT_EQ(ids({"1", "0"}, {.labels = {"good", "bad"}}), (Ids{1, 0}));
  EXPECT_TRUE(throws([] { ids({"0", "2"}, {.labels = {"good", "bad"}}); }, R"(:3: label "2")"));
  EXPECT_TRUE(throws(
      [] {
        ids({"1", "0"}, {.labels = {"bad", "good"}, .labels_from_data = true});
      },
      "not one of"));
}

TEST(ExampleReader, FindsTheUsualColumnsAndNeverTakesAnIdForTheText) {
  const train::Example row = read("id,Text,Label\n17,a film, good \n").rows.at(0);
  EXPECT_EQ(row.text, "a film");
  EXPECT_EQ(row.label, "good");
  EXPECT_EQ(read("label,sentence2,sentence1\n1,b,a\n").rows.at(0).pair, "b");
  EXPECT_TRUE(throws([] { read("id,review,label\n1,a,b\n"); },
                     R"(the columns are "id", "review", "label")"));
  EXPECT_TRUE(throws([] { read("text,sentence,label\na,b,c\n"); },
                     "cannot tell which column holds the text"));
  EXPECT_TRUE(throws([] { read("text,stars\na,5\n"); }, "--label_column_name"));
}

TEST(ExampleReader, FeedsAModelWhatItWasTrainedOn) {
  EXPECT_EQ(read("text,title,label\na,b,c\n", {}, {"title"}).rows.at(0).text, "b");
  EXPECT_TRUE(throws([] { read("text,label\na,b\n", {}, {"q1", "q2"}); }, "trained on pairs"));
}

TEST(ExampleReader, RefusesARowWithoutALabel) {
  EXPECT_TRUE(throws([] { read("text,label\na,x\nb, \n"); }, "data.csv:3: the row has no label"));
  EXPECT_TRUE(throws([] { read("text,label\na,x\n", {.label_column_name = "text"}); }, "both"));
}

}  // namespace
}  // namespace tapegrad::testing
