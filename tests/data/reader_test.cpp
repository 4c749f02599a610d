#include "tapegrad/data/reader.h"

#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using data::ExampleReader;

data::Examples read(std::string_view csv, const data::ColumnOptions& options = {},
                    const std::vector<std::string>& trained = {}) {
  const TemporaryFolder folder;
  return ExampleReader(folder.write("data.csv", csv), {}, options, ExampleReader::Labels::kRequired,
                       trained)
      .read_all();
}

TEST(ExampleReader, FindsTheUsualColumnsAndNeverTakesAnIdForTheText) {
  const data::Example row = read("id,Text,Label\n17,a film, good \n").rows.at(0);
  EXPECT_EQ(row.text, "a film");
  EXPECT_EQ(row.label, "good");
  EXPECT_EQ(read("label,sentence2,sentence1\n1,b,a\n").rows.at(0).pair, "b");
  EXPECT_TRUE(throws([] { read("id,review,label\n1,a,b\n"); },
                     R"(the columns are "id", "review", "label")"));
  EXPECT_TRUE(throws([] { read("text,sentence,label\na,b,c\n"); },
                     "cannot tell which column holds the text"));
  EXPECT_TRUE(throws([] { read("text,stars\na,5\n"); }, "with label_column_name"));
}

TEST(ExampleReader, AnAnnotationToolsColumnIsTheLabelOnlyIfNoOtherIs) {
  EXPECT_EQ(read("text,cats,label\na,b,c\n").rows.at(0).label, "c");
  EXPECT_EQ(read("text,cats\na,b\n").rows.at(0).label, "b");
}

TEST(ExampleReader, FeedsAModelWhatItWasTrainedOn) {
  EXPECT_EQ(read("text,title,label\na,b,c\n", {}, {"title"}).rows.at(0).text, "b");
  EXPECT_TRUE(throws([] { read("text,label\na,b\n", {}, {"q1", "q2"}); }, "trained on pairs"));
}

TEST(ExampleReader, RefusesARowWithoutALabel) {
  EXPECT_TRUE(throws([] { read("text,label\na,x\nb, \n"); }, "data.csv:3: the row has no label"));
  EXPECT_TRUE(throws([] { read("text,label\na,x\n", {.label_column_name = "text"}); }, "both"));
}

TEST(ExampleReader, FollowsTheSchemasColumnsAndKindOfLabel) {
  const TemporaryFolder folder;
  const data::Schema schema{data::Target::kClasses, {{"body"}}, {"topics"}};
  const auto file = folder.write("data.csv", "text,body,topics\nno,yes,a|b\n");
  const data::Example row =
      ExampleReader(file, schema, {}, ExampleReader::Labels::kRequired).next().value();
  EXPECT_EQ(row.text, "yes");
  EXPECT_EQ(row.labels, (std::vector<std::string>{"a", "b"}));
}

}  // namespace
}  // namespace tapegrad::testing
