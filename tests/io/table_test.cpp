#include "tapegrad/io/table.h"

#include <gtest/gtest.h>

#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using Names = std::vector<std::string>;

class Table : public ::testing::Test {
 protected:
  io::TableReader open(const std::string& name, std::string_view content,
                       const Names& names = {}) const {
    return io::TableReader(folder.write(name, content), {.column_names = names});
  }

  /// The rows as "<cell|cell><cell|cell>".
  std::string read(const std::string& name, std::string_view content,
                   const Names& names = {}) const {
    io::TableReader table = open(name, content, names);
    std::string rows;
    while (const std::optional<io::Row> row = table.next()) {
      for (size_t column = 0; column < table.columns().size(); ++column) {
        rows.append(column == 0 ? "<" : "|").append(table.text(*row, column).value_or("(none)"));
      }
      rows += '>';
    }
    return rows;
  }

  auto refuses(const std::string& name, std::string_view content, std::string_view cause,
               const Names& names = {}) const {
    return throws([&] { open(name, content, names); }, cause);
  }

  TemporaryFolder folder;
};

TEST_F(Table, WaysOfSavingACsvGiveTheSameRows) {
  for (const char* content : {
           "text,label\n\"a, b\",1\nc,0\n",
           "\xEF\xBB\xBFtext,label\r\n\"a, b\",1\r\nc,0",
           "text,label\r\"a, b\",1\rc,0\r",
           "\"text\",\"label\"\n\"a, b\",\"1\"\n\"c\",\"0\"\n",
           "text;label\na, b;1\nc;0\n",
           "sep=;\ntext;label\na, b;1\nc;0\n",
           "text\tlabel\na, b\t1\nc\t0\n",
           "\ntext,label\n,\n\"a, b\",1\n  \nc,0\n\n\n",
           "text,label\n\"a, b\",1\n\xEF\xBB\xBFtext,label\nc,0\n",
       }) {
    EXPECT_EQ(read("a.csv", content), "<a, b|1><c|0>") << content;
    EXPECT_EQ(open("a.csv", content).columns(), (Names{"text", "label"}));
  }
}

TEST_F(Table, CellsAreKeptAsTheyAre) {
  EXPECT_EQ(read("a.csv", "a,b,c\n null ,007,\n\"x\"\"y\r\nz\",a 12\" disc,NA\n"),
            "< null |007|><x\"y\r\nz|a 12\" disc|NA>");
}

TEST_F(Table, RowsKnowTheLineTheyBeginOn) {
  io::TableReader csv = open("a.csv", "a,b\n\n\"x\n\ny\",1\nz,2\n");
  EXPECT_EQ(csv.next()->line, 3);
  EXPECT_EQ(csv.next()->line, 6);
  EXPECT_FALSE(csv.next());
  io::TableReader json = open("a.json", "[\n {\n  \"a\": 1\n },\n {\"a\": 2}\n]");
  EXPECT_EQ(json.next()->line, 2);
  EXPECT_EQ(json.next()->line, 5);
}

TEST_F(Table, LongCellsAndLineEndsMayCrossBlocks) {
  for (const size_t size : {65529, 65530, 65531, 1'000'000}) {
    const std::string text(size, 'x');
    io::TableReader table = open("a.csv", "a,b\r\n" + text + "\r\n", {"only"});
    table.next();
    EXPECT_TRUE(table.next()->cells[0].text == text);
    EXPECT_TRUE(refuses("b.csv", "a,b\r\n" + text.substr(2) + ",1\r\nx\r\n", "b.csv:3:"));
  }
}

TEST_F(Table, TsvQuotesAreQuotingOnlyIfTheWholeFileAgrees) {
  EXPECT_EQ(read("a.tsv", "a\tb\n\"say \"\"hi\"\"\"\t1\n\"x\ny\"\t2\n"), "<say \"hi\"|1><x\ny|2>");
  EXPECT_EQ(read("a.tsv", "a\tb\n\"all\"\t1\n\"some\" of it\t2\n"),
            "<\"all\"|1><\"some\" of it|2>");
}

TEST_F(Table, TsvQuoteThatIsNeverClosedSwallowsNoRow) {
  EXPECT_EQ(read("a.tsv", "a\tb\n\"open\t1\nnext\t2\n"), "<\"open|1><next|2>");
  EXPECT_EQ(read("a.tsv", "a\tb\n\"open\t1\nsize 12\"\t2\n"), "<\"open|1><size 12\"|2>");
  EXPECT_EQ(read("a.tsv", "text\n\"open\nnext\n"), "<\"open><next>");
  EXPECT_TRUE(refuses("a.tsv", "text\n\"open\nsize 12\"\n", "a.tsv:2: cannot tell"));
}

TEST_F(Table, OneColumnKeepsItsCommas) {
  EXPECT_EQ(read("a.csv", "text\n\"a, b\"\nc, d; e\ntext\n"), "<a, b><c, d; e><text>");
  EXPECT_EQ(read("a.csv", "text\nwell, yes\nwell, no\n"), "<well, yes><well, no>");
  EXPECT_EQ(read("a.txt", "a,b\nc,d\n", {"text"}), "<a,b><c,d>");
}

TEST_F(Table, ColumnNamesStandInForAHeader) {
  EXPECT_EQ(read("a.tsv", "a, b\t1,2\nc\t3\n", {"text", "labels"}), "<a, b|1,2><c|3>");
  EXPECT_TRUE(refuses("a.csv", "a,1,x\n", "3 here and 2 in the column names", {"text", "label"}));
  EXPECT_TRUE(refuses("a.csv", "a\nb\n", "a.csv:1: the number of cells is 1", {"text", "label"}));
  EXPECT_TRUE(refuses("a.csv", "a;1,5\nb;2,5\n", "commas and semicolons", {"text", "score"}));
}

TEST_F(Table, FindsColumnsWhateverTheirCaseAndSpaces) {
  const io::TableReader table = open("a.csv", ", Text ,CATÉGORIE,x,X\n0,a,b,c,d\n");
  EXPECT_EQ(table.column("text"), 1);
  EXPECT_EQ(table.column(" catégorie"), 2);
  EXPECT_FALSE(table.find_column("label"));
  EXPECT_TRUE(throws([&] { table.column("label"); }, R"(its columns are "", "Text", "CATÉGORIE")"));
  EXPECT_TRUE(throws([&] { table.column("x"); }, "both match"));
}

TEST_F(Table, FaultsAreReportedWithTheirLineBeforeAnyRowIsRead) {
  EXPECT_TRUE(
      refuses("a.csv", "a,b\n1,2\n1,2,3\n", "a.csv:3: the number of cells is 3 here and 2"));
  EXPECT_TRUE(refuses("a.tsv", "a\tb\n1\t2\n1\n", "a.tsv:3: the number of cells is 1 here and 2"));
  EXPECT_TRUE(refuses("a.csv", "a,b\n1,2\n3,\"open\n4,5\n", "a.csv:3: a quote opens here"));
  EXPECT_TRUE(refuses("a.csv", "a,b\n\"open,1\n\"x\",2\n", "a.csv:2: a quote is out of place"));
  EXPECT_TRUE(refuses("a.csv", "a,b\n1, \"x\"\n", "a.csv:2: a quote is out of place"));
  EXPECT_TRUE(refuses("a.csv", "a,b\n1,2\ncaf\xE9,3\n", "a.csv:3: not UTF-8"));
  EXPECT_TRUE(refuses("a.csv", std::string("a\0,\0b\0", 6), "a.csv:1: not UTF-8"));
  EXPECT_TRUE(throws<FileNotFoundError>([&] { io::TableReader(folder / "none.csv"); }, "none.csv"));
}

TEST_F(Table, FileWithoutRowsIsRefused) {
  EXPECT_TRUE(refuses("a.csv", "", "a.csv is empty"));
  EXPECT_TRUE(refuses("a.tsv", "\n \n", "a.tsv is empty"));
  EXPECT_TRUE(refuses("a.json", "[ ]", "a.json is empty"));
  EXPECT_TRUE(refuses("a.csv", "text,label\n", "has a header but no rows"));
}

TEST_F(Table, TitleIsNeverTakenForTheHeader) {
  for (const char* title : {"Reviews\n", "My reviews,\n,\n", "Reviews\nof May\n\n", "A, B, C\n"}) {
    EXPECT_TRUE(refuses("a.csv", std::string(title) + "text,label\na,1\nb,0\n", "title")) << title;
  }
}

TEST_F(Table, JsonValuesKeepTheirSpelling) {
  const std::string first = R"({"a": "\u00e9\n", "b": 1.50})";
  const std::string second = R"({"b": true, "a": -3})";
  EXPECT_EQ(read("a.jsonl", first + "\r\n\r\n" + second), "<é\n|1.50><-3|true>");
  EXPECT_EQ(read("a.json", "\xEF\xBB\xBF[" + first + ',' + second + "]\n"), "<é\n|1.50><-3|true>");
}

TEST_F(Table, JsonTellsMissingFromEmpty) {
  EXPECT_EQ(read("a.jsonl", "{\"a\": \"\"}\n{\"a\": null, \"b\": \"null\"}\n"),
            "<|(none)><(none)|null>");
}

TEST_F(Table, NestedJsonIsAnErrorOnlyWhenAskedFor) {
  io::TableReader table = open("a.jsonl", R"({"meta": {"text": [1, {"x": 2}]}, "text": "a"})");
  const io::Row row = table.next().value();
  EXPECT_EQ(table.columns(), (Names{"meta", "text"}));
  EXPECT_EQ(table.text(row, 1), "a");
  EXPECT_TRUE(throws([&] { table.text(row, 0); }, "a.jsonl:1: \"meta\" is a list or an object"));
}

TEST_F(Table, BrokenJsonIsRefusedWithItsLine) {
  EXPECT_TRUE(refuses("a.jsonl", "{\"a\": 1}\n{\"a\": 2\n{\"a\": 3}\n", "a.jsonl:2: the row that"));
  EXPECT_TRUE(refuses("a.jsonl", "{\"a\": 1}\n\"text\"\n", "a.jsonl:2: expected a row"));
  EXPECT_TRUE(refuses("a.jsonl", R"({"a": 1, "a": 2})", "a.jsonl:1: the key \"a\" appears twice"));
  EXPECT_TRUE(refuses("a.jsonl", "{\"a\": " + std::string(100'000, '['), "nested more than"));
  EXPECT_TRUE(refuses("a.json", "[{\"a\": 1},\n{\"a\": 2}", "a.json:2: expected ',' or ']'"));
  EXPECT_TRUE(refuses("a.json", "[{\"a\": 1}]\n[{\"a\": 2}]", "a.json:2: expected nothing more"));
}

}  // namespace
}  // namespace tapegrad::testing
