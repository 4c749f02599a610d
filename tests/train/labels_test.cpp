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
  EXPECT_TRUE(throws([] { train::distinct_labels(labelled({"1", "1.0"})); }, "looks like"));
}

TEST(Labels, AreMatchedByNameOrElseAsPositions) {
  using Ids = std::vector<int64_t>;
  EXPECT_EQ(train::label_ids(labelled({"bad", "good"}), {"good", "bad"}), (Ids{1, 0}));
  EXPECT_EQ(train::label_ids(labelled({"1", "0"}), {"good", "bad"}), (Ids{1, 0}));
  EXPECT_EQ(train::label_ids(labelled({"1", "1"}), {"1", "2"}), (Ids{0, 0}));
  EXPECT_TRUE(throws([] { train::label_ids(labelled({"0"}), {"1", "2"}); }, "not one of"));
  EXPECT_TRUE(throws(
      [] {
        train::label_ids(labelled({"good", "godo"}), {"good", "bad"});
      },
      R"(reviews.csv:3: label "godo" is not one of the model's labels ("good", "bad"))"));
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
