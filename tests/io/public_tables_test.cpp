// Public data sets as their publishers saved them, in the folder that TAPEGRAD_DATA names.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::testing {
namespace {

using Column = std::vector<std::string>;
using Counts = std::map<std::string, int>;

Counts count_each(const Column& cells) {
  Counts counts;
  for (const std::string& cell : cells) ++counts[cell];
  return counts;
}

class PublicTables : public ::testing::Test {
 protected:
  void SetUp() override {
    if (folder_ == nullptr) GTEST_SKIP() << "TAPEGRAD_DATA does not name the data folder";
  }

  Column cells(const char* file, const char* name, const Column& column_names = {}) const {
    io::TableReader table(std::filesystem::path(folder_) / file, {.column_names = column_names});
    const size_t column = table.column(name);
    Column texts;
    while (const auto row = table.next()) texts.emplace_back(row->find(column)->text);
    return texts;
  }

 private:
  const char* folder_ = std::getenv("TAPEGRAD_DATA");
};

TEST_F(PublicTables, SentimentTreebank) {
  EXPECT_EQ(count_each(cells("sst2/train.tsv", "label")), (Counts{{"0", 3310}, {"1", 3610}}));
  EXPECT_EQ(count_each(cells("sst2/dev.tsv", "label")), (Counts{{"0", 428}, {"1", 444}}));
  EXPECT_EQ(count_each(cells("sst5/train.tsv", "label")),
            (Counts{{"0", 1092}, {"1", 2218}, {"2", 1624}, {"3", 2322}, {"4", 1288}}));
  EXPECT_EQ(count_each(cells("sst5/dev.tsv", "label")),
            (Counts{{"0", 139}, {"1", 289}, {"2", 229}, {"3", 279}, {"4", 165}}));
}

TEST_F(PublicTables, MrpcQuotesAreText) {
  const auto is_unbalanced = [](auto& text) { return std::ranges::count(text, '"') % 2 == 1; };
  for (const auto& [file, different, same, unbalanced] :
       {std::tuple{"mrpc/train.tsv", 1194, 2474, 207}, {"mrpc/dev.tsv", 129, 279, 20}}) {
    EXPECT_EQ(count_each(cells(file, "quality")), (Counts{{"0", different}, {"1", same}}));
    const Column first = cells(file, "#1 String");
    const Column second = cells(file, "#2 String");
    int odd_rows = 0;
    for (size_t row = 0; row < first.size(); ++row) {
      odd_rows += is_unbalanced(first[row]) || is_unbalanced(second[row]) ? 1 : 0;
    }
    EXPECT_EQ(odd_rows, unbalanced);
  }
}

TEST_F(PublicTables, StsbScores) {
  for (const auto& [file, rows, mean] :
       {std::tuple{"stsb/train.csv", 5749, 2.701}, {"stsb/dev.csv", 1500, 2.364}}) {
    const Column scores = cells(file, "score", {"sentence1", "sentence2", "score"});
    EXPECT_EQ(scores.size(), rows);
    double sum = 0;
    for (const std::string& score : scores) sum += io::parse_number(score).value();
    EXPECT_NEAR(sum / rows, mean, 0.0005);
  }
}

TEST_F(PublicTables, Banking77) {
  for (const auto& [file, rows, fewest, most, broken] :
       {std::tuple{"banking77/train.csv", 10003, 35, 187, 10},
        {"banking77/test.csv", 3080, 40, 40, 3}}) {
    const Column texts = cells(file, "text");
    EXPECT_EQ(texts.size(), rows);
    EXPECT_EQ(std::ranges::count_if(
                  texts, [](auto& text) { return text.find('\n') != std::string::npos; }),
              broken);
    const Counts classes = count_each(cells(file, "category"));
    ASSERT_EQ(classes.size(), 77);
    EXPECT_EQ(std::ranges::min_element(classes, {}, &Counts::value_type::second)->second, fewest);
    EXPECT_EQ(std::ranges::max_element(classes, {}, &Counts::value_type::second)->second, most);
  }
}

TEST_F(PublicTables, GoEmotionsQuotesAreQuoting) {
  const Column names{"text", "labels", "id"};
  std::map<int64_t, int> rows_by_label_count;
  for (const std::string& labels : cells("goemotions/dev.tsv", "labels", names)) {
    ++rows_by_label_count[std::ranges::count(labels, ',') + 1];
  }
  EXPECT_EQ(rows_by_label_count, (std::map<int64_t, int>{{1, 4548}, {2, 809}, {3, 62}, {4, 7}}));

  // Taken as text, each of the quoted cells would be enclosed. Python's csv module finds 11 that
  // are.
  int with_quote = 0;
  int enclosed = 0;
  for (const std::string& text : cells("goemotions/dev.tsv", "text", names)) {
    with_quote += text.find('"') != std::string::npos ? 1 : 0;
    enclosed += text.starts_with('"') && text.ends_with('"') ? 1 : 0;
  }
  EXPECT_EQ(with_quote, 137);
  EXPECT_EQ(enclosed, 11);
}

TEST_F(PublicTables, Transcripts) {
  EXPECT_EQ(count_each(cells("audio/transcripts.tsv", "file")),
            (Counts{{"jfk.wav", 1}, {"austen-0870.wav", 1}, {"austen-0880.wav", 1}}));
}

}  // namespace
}  // namespace tapegrad::testing
