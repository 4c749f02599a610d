#include "table_fixture.h"
#include "tapegrad/io/text.h"

namespace tapegrad::testing {
namespace {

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

TEST_F(Table, TabsInsideQuotedCellsDoNotMakeATsv) {
  const Names names{"text", "label"};
  EXPECT_EQ(read("a.csv", "\"a\tb\",1\n\"c\td\",0\n", names), "<a\tb|1><c\td|0>");
  EXPECT_TRUE(refuses("a.txt", "\"a\tb\",1\n", "cannot tell whether tabs", names));
  EXPECT_EQ(read("a.csv", "say \"a\", b\t1\n", names), "<say \"a\", b|1>");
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

TEST_F(Table, TitleAboveAnEvidentHeaderIsSkipped) {
  for (const std::string title :
       {"Reviews\n", "My reviews,\n,\n", "Reviews\nof May\n\n", "\"A, B\"\n"}) {
    EXPECT_EQ(read("a.csv", title + "text,label\na,x\nb,y\n"), "<a|x><b|y>") << title;
    EXPECT_EQ(read("a.csv", title + "review,stars\na,1\nb,0\n"), "<a|1><b|0>") << title;
  }
  EXPECT_EQ(read("a.csv", "Reviews\n\nreview;mood\na;x\nb;y\n"), "<a|x><b|y>");
  EXPECT_EQ(read("a.tsv", "Reviews, May\ntext\tlabel\n\"a\t1\nb\t0\n"), "<\"a|1><b|0>");
  EXPECT_EQ(open("a.csv", "Reviews\n\ntext,label\na,1\n").next()->line, 4);
}

TEST_F(Table, RowIsNeverTakenForATitleOrAHeader) {
  for (const char* content : {
           "My reviews\nreview,mood\na,x\nb,y\n",
           "My reviews\n\na,1\nb,0\nc,1\n",
           "review,\ngood,x\nbad,y\nfine,x\n",
           "text,\ngood,none\nbad,1\nfine,0\n",
           "A, B, C\ntext,label\na,1\nb,0\n",
       }) {
    EXPECT_TRUE(refuses("a.csv", content, "title")) << content;
  }
  EXPECT_EQ(read("a.csv", "first,\n\nb,x\nc,1\n", {"text", "label"}), "<first|><b|x><c|1>");
  EXPECT_EQ(read("a.csv", "a,b\nx;y,1\nz;2,3\n"), "<x;y|1><z;2|3>");
}

TEST_F(Table, OtherEncodingsAreReadWhenNamed) {
  const auto bytes = [](std::u16string_view text) {
    return std::string(reinterpret_cast<const char*>(text.data()), 2 * text.size());
  };
  const std::string windows = "text;label\r\ncaf\xE9 \x80;1\r\n";
  EXPECT_TRUE(refuses("a.csv", windows, "with the option encoding"));
  encoding = "cp1252";
  EXPECT_EQ(read("a.csv", windows), "<café €|1>");
  EXPECT_EQ(read("a.json", "[{\"a\": \"\x93\xFC\x94\"}]"), "<“ü”>");
  EXPECT_TRUE(refuses("a.csv", "a,b\n1,2\n\x81,3\n", "a.csv:3: not cp1252 text"));
  encoding = "utf-16";
  EXPECT_EQ(read("a.tsv", bytes(u"\uFEFFa\tb\r\n中😀\t1\r\n")), "<中😀|1>");
  EXPECT_EQ(read("a.jsonl", bytes(u"\uFEFF{\"a\": \"é\"}\n")), "<é>");
  EXPECT_EQ(read("a.csv", std::string("\xFE\xFF\0a\0\n\0\xE9", 8)), "<é>");
  EXPECT_TRUE(refuses("a.csv", bytes(u"\uFEFFa\nb\nc") + "x", "a.csv:3: not utf-16 text"));
  encoding = "klingon";
  EXPECT_TRUE(refuses("a.csv", "a\nb\n", "a.csv: the encoding \"klingon\" is not known"));
}

TEST_F(Table, ScoresMayHaveDecimalCommas) {
  EXPECT_EQ(read("a.csv", "text;score\na;1,5\nb;2,5\n"), "<a|1,5><b|2,5>");
  for (const auto& [text, value] : {std::pair{"3.5", 3.5},
                                    {" +3\u00A0", 3},
                                    {"1e-3", 0.001},
                                    {"-3,5", -3.5},
                                    {"0,125", 0.125},
                                    {"1,2345", 1.2345},
                                    {"1234,567", 1234.567},
                                    {"1.234", 1.234},
                                    {".5", 0.5}}) {
    EXPECT_EQ(io::parse_number(text), value) << text;
  }
  for (const char* text : {"", "NaN", "inf", "-infinity", "1e999", "3 stars", "0x10", "+-3", "++3",
                           ",", "1,234", "-12,345", "+123,456", "1,234.5", "1,2,3"}) {
    EXPECT_FALSE(io::parse_number(text)) << text;
  }
}

TEST_F(Table, JsonListsOfScalarsAreTexts) {
  io::TableReader table = open("a.jsonl", R"({"a": ["x", 1.50, true], "b": [], "c": null, "d": "x",
                                              "e": [1, [2], 3], "f": [1, null], "g": {"x": 1}})");
  const io::Row row = table.next().value();
  EXPECT_EQ(row.find(0)->items, (Names{"x", "1.50", "true"}));
  EXPECT_EQ(row.find(1)->kind, io::Cell::Kind::kList);
  EXPECT_EQ(row.find(2), nullptr);
  EXPECT_EQ(row.find(3)->kind, io::Cell::Kind::kText);
  for (size_t column = 4; column < 7; ++column)
    EXPECT_EQ(row.find(column)->kind, io::Cell::Kind::kNested);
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

TEST_F(Table, NestedJsonKeepsItsTextAcrossLinesAndBlocks) {
  const std::string nested = "{\"text\": [1,\n {\"x\": \"" + std::string(200'000, ']') + "\"}]}";
  EXPECT_TRUE(read("a.jsonl", "{\"meta\": " + nested + ", \"text\": \"a\"}") ==
              '<' + nested + "|a>");
}

TEST_F(Table, JsonRowsThatAreListsTakeTheColumnNames) {
  EXPECT_EQ(read("a.json", R"([["a", 1], ["b", null]])"), "<a|1><b|(none)>");
  EXPECT_EQ(read("a.json", R"([["a", "b", 1]])", {"x", "y", "z"}), "<a|b|1>");
  EXPECT_TRUE(refuses("a.json", R"([["a", "b", 1]])", "name each in column_names"));
}

TEST_F(Table, DelimitersMayTrailButNeverHideAnUnquotedOne) {
  EXPECT_EQ(read("a.csv", "a,b\n1,2,\n3,4, ,\n"), "<1|2><3|4>");
  EXPECT_EQ(read("a.csv", "a,b,\n1,2\n3,4,\n"), "<1|2|><3|4|>");
  EXPECT_TRUE(refuses("a.csv", "a,b,\n1,2\nx, y,4\n", "a.csv:3: the number of cells"));
  EXPECT_TRUE(refuses("a.csv", "a,b,\nx, y,4\n1,2\n", "a.csv:3: the number of cells"));
}

TEST_F(Table, BadRowsAreCountedAndTheFirstFewShown) {
  const std::string_view content = "a,b\n1,2\n1\n1,2\n1\n1\n1\n1\n";
  for (const char* part : {"a.csv:3:", "a.csv:5:", "a.csv:6:", "a.csv: 5 bad rows in all"})
    EXPECT_TRUE(refuses("a.csv", content, part));
}

TEST_F(Table, DelimiterAndQuoteCanBeGiven) {
  options = {.delimiter = " "};
  EXPECT_EQ(read("a.txt", "label text\n1  a \"b  c\n"), "<1|a \"b  c>");
  options = {.delimiter = "\\t", .quotechar = ""};
  EXPECT_EQ(read("a.csv", "a\tb\n\"x\"\t1\n"), "<\"x\"|1>");
  options = {.delimiter = "|", .quotechar = "'"};
  EXPECT_EQ(read("a.csv", "a|b\n'it''s|'|\"1\n"), "<it's||\"1>");
  options = {.delimiter = "::"};
  EXPECT_TRUE(refuses("a.csv", "a::b\n1::2\n", "must be one ASCII character"));
  EXPECT_TRUE(refuses("a.jsonl", "{}", "is not delimited text"));
}

TEST_F(Table, EncodingsMayHavePythonsNames) {
  for (const char* name : {"latin-1", "Latin_1", "iso8859_1"}) {
    encoding = name;
    EXPECT_EQ(read("a.csv", "a\n\xE9\n"), "<é>") << name;
  }
  encoding = "utf-8-sig";
  EXPECT_EQ(read("a.csv", "\uFEFFa\né\n"), "<é>");
  encoding = "mac_roman";
  EXPECT_EQ(read("a.csv", "a\n\x8E\n"), "<é>");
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
