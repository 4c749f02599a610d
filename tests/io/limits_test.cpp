#include "table_fixture.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/lines.h"

namespace tapegrad::testing {
namespace {

using Limits = Table;
using StressLimits = Table;

std::string repeated(const std::string& piece, size_t count) {
  std::string text;
  text.reserve(piece.size() * count);
  while (text.size() < piece.size() * count) text += piece;
  return text;
}

std::string object_with_keys(int count) {
  std::string object;
  for (int key = 0; key < count; ++key) object += ",\"" + std::to_string(key) + "\":1";
  return object.replace(0, 1, "{") + '}';
}

TEST_F(Limits, CellOfTenMegabytesIsReadExactly) {
  const std::string words = std::string(990, 'x') + ", é;";
  const std::string text = repeated(words + "\"a\"\r\n", 10'000);
  ASSERT_EQ(text.size(), 10'000'000);
  const std::string csv =
      "\uFEFFa,b\r\n\"" + repeated(words + "\"\"a\"\"\r\n", 10'000) + "\",1\r\nc,2";
  EXPECT_TRUE(read("a.csv", csv) == "<" + text + "|1><c|2>");
  const std::string json = "{\"a\": \"" + repeated(words + R"(\"a\"\r\n)", 10'000) + "\"}";
  EXPECT_TRUE(read("a.jsonl", json) == "<" + text + ">");
}

TEST_F(StressLimits, MillionRowsAreRead) {
  io::TableReader table = open("a.csv", "a,b\n" + repeated(repeated("x,1\n", 1000), 1000));
  int64_t rows = 0;
  while (table.next()) ++rows;
  EXPECT_EQ(rows, 1'000'000);
}

// Had reading gone on, the byte at the end would have been the error.
TEST_F(StressLimits, ReadingStopsInARowThatIsTooLong) {
  const std::string rest = repeated(std::string((1 << 20) - 1, ' ') + '\n', 65) + "\xFF";
  EXPECT_TRUE(
      refuses("a.csv", "\"" + rest, "a.csv:1: a quote opens here and is not closed within", {"a"}));
  const std::string line = "\n{\"a\": \"" + std::string(65 << 20, 'x') + "\xFF";
  EXPECT_TRUE(
      refuses("a.json", line, "a.json:2: the row that begins here is longer than the limit"));
  io::LineReader lines(folder / "a.json");
  lines.next();
  EXPECT_TRUE(
      throws([&] { lines.next(); }, "a.json:2: the line is longer than the limit of 64 MiB"));
}

TEST_F(StressLimits, JsonArrayOnOneLineMayBeLongerThanARow) {
  const std::string gap(65 << 20, ' ');
  EXPECT_EQ(read("a.json", R"([{"a": 1},)" + gap + R"({"a": 2}])"), "<1><2>");
}

TEST_F(Limits, TenThousandColumnsAreTheMost) {
  const std::string commas(9'999, ',');
  EXPECT_EQ(open("a.csv", "a" + commas + "b\n1" + commas + "2\n").columns().size(), 10'000);
  EXPECT_TRUE(refuses("a.csv", "a," + commas + "b\n", "a.csv:1: the row has more cells than"));
  EXPECT_TRUE(refuses("a.csv", "a,b\n1,2\n,," + commas + "x\n", "a.csv:3: the row has more cells"));
  EXPECT_EQ(read("a.csv", "text\n" + commas + commas + "\n"), "<" + commas + commas + ">");
  EXPECT_TRUE(refuses("a.json", object_with_keys(10'001), "a.json:1: the row has more keys than"));
  EXPECT_TRUE(
      refuses("a.json", object_with_keys(10'000) + "\n{\"a\": 1}", "a.json:2: the rows have more"));
}

TEST_F(Limits, JsonRowDoesNotPayForTheKeysOfOthers) {
  io::TableReader table = open("a.jsonl", object_with_keys(10'000) + R"({"9999": "z", "5": "f"})");
  table.next();
  const io::Row row = table.next().value();
  EXPECT_EQ(row.cells.size(), 2);
  EXPECT_EQ(text_at(row, 5), "f");
  EXPECT_EQ(text_at(row, 9'999), "z");
  EXPECT_FALSE(text_at(row, 6));
}

TEST_F(StressLimits, ListThatIsTooLongIsAnErrorOnlyWhenAskedFor) {
  const std::string list = repeated(repeated("0,", 1000), 1000) + "0";
  io::TableReader table = open("a.jsonl", "{\"samples\": [" + list + "], \"tags\": [7]}");
  const io::Row row = table.next().value();
  EXPECT_EQ(row.find(1)->items[0], "7");
  EXPECT_TRUE(row.find(0)->items.empty());
}

TEST_F(Limits, JsonThatIsParsedWholeIsBounded) {
  const auto reading = [&](const std::string& text) {
    return [this, text] { io::read_json(folder.write("a.json", text)); };
  };
  EXPECT_EQ(io::read_json(folder.write("a.json", object_with_keys(10'000))).size(), 10'000);
  EXPECT_TRUE(throws(reading(object_with_keys(100'000)), "more keys than the limit of 25000"));
  EXPECT_TRUE(
      throws(reading("[" + repeated("[],", 100'000)), "more values than the limit of 100000"));
  std::filesystem::resize_file(folder / "a.json", int64_t{1} << 40);
  EXPECT_TRUE(throws([&] { io::read_json(folder / "a.json"); }, "more than the limit of 128 MiB"));
}

TEST_F(StressLimits, TinyJsonValuesAreCountedBeforeAnyIsBuilt) {
  const std::string zeros = "[" + repeated(repeated("0,", 4000), 1000);
  EXPECT_TRUE(throws([&] { io::parse_json<io::SortedJson>(zeros, "a.json"); }, "limit of 4000000"));
}

}  // namespace
}  // namespace tapegrad::testing
