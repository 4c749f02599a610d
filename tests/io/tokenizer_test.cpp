// The expected tokens are those that the `tokenizers` package gives, which also wrote the fixture.

#include "tapegrad/io/tokenizer.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <utf8proc.h>

#include <array>
#include <cstdio>
#include <ctime>

#include "io/child_process.h"
#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/text.h"

namespace tapegrad::testing {
namespace {

using Ids = std::vector<int32_t>;

constexpr const char* kFixture = TEST_DATA "/io/tokenizer";
constexpr const char* kVocabulary =
    "[PAD]\n[UNK]\n[CLS]\n[SEP]\nmuller\nmüller\nMüller\n中\n##中\n";

std::string repeat(const std::string& text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

/// The tokens between the first and the last, with spaces between them.
std::string tokens(const io::Tokenizer& tokenizer, const io::Encoding& encoding) {
  std::string joined;
  for (size_t i = 1; i + 1 < encoding.ids.size(); ++i) {
    joined.append(i > 1 ? " " : "").append(tokenizer.id_to_token(encoding.ids[i]));
  }
  return joined;
}

std::string tokens(const io::Tokenizer& tokenizer, std::string_view text) {
  return tokens(tokenizer, tokenizer.encode(text));
}

class Tokenizer : public ::testing::Test {
 protected:
  io::Tokenizer load() const { return io::Tokenizer::from_pretrained(folder.path()); }

  io::Tokenizer with_config(std::string_view config,
                            std::string_view vocabulary = kVocabulary) const {
    folder.write("vocab.txt", vocabulary);
    folder.write("tokenizer_config.json", config);
    return load();
  }

  /// The fixture, with the first `from` in its file replaced.
  io::Tokenizer edited(const std::string& from, const std::string& to) const {
    std::string content = io::read_file(std::string(kFixture) + "/tokenizer.json");
    folder.write("tokenizer.json", content.replace(content.find(from), from.size(), to));
    return load();
  }

  const io::Tokenizer bert = io::Tokenizer::from_pretrained(kFixture);
  TemporaryFolder folder;
};

TEST_F(Tokenizer, NormalisesCaseAccentsAndSpaces) {
  EXPECT_EQ(tokens(bert, "Kyōto Kyo\u0304to MÜLLER"), "kyoto kyoto muller");
  EXPECT_EQ(tokens(bert, "a\nb a\fb a\u00A0b"), "a b a ##b a b");
  EXPECT_EQ(bert.encode("\u200B").ids, (Ids{2, 3}));
}

TEST_F(Tokenizer, PunctuationAndChineseCharactersAreWords) {
  EXPECT_EQ(tokens(bert, "a,b$a"), "a , b $ a");
  EXPECT_EQ(tokens(bert, "a中文b"), "a 中 [UNK] b");
}

TEST_F(Tokenizer, TakesTheLongestPiecesOrGivesUpOnTheWord) {
  EXPECT_EQ(tokens(bert, "playings plays playx"), "playing ##s play ##s [UNK]");
  EXPECT_EQ(tokens(bert, repeat("a", 100)), "a" + repeat(" ##a", 99));
  EXPECT_EQ(tokens(bert, repeat("a", 101)), "[UNK]");
}

TEST_F(Tokenizer, AddedTokensAreFoundBeforeWords) {
  EXPECT_EQ(tokens(bert, "a[SEP]b [sep]"), "a [SEP] b [ sep ]");
  EXPECT_EQ(bert.encode("aGENE-xb gene <e> <E>").ids, (Ids{2, 5, 22, 6, 23, 24, 1, 1, 1, 3}));
}

TEST_F(Tokenizer, PairsGetTypeIdsAndNoStoredTruncationOrPadding) {
  const io::Encoding encoding = bert.encode("a a", "b");
  EXPECT_EQ(encoding.ids, (Ids{2, 5, 5, 3, 6, 3}));
  EXPECT_EQ(encoding.type_ids, (Ids{0, 0, 0, 0, 1, 1}));
}

TEST_F(Tokenizer, TruncatesTheLongerTextFirst) {
  const auto fitted = [&](int first, int second, int max_length) {
    return tokens(bert, bert.encode(repeat("a ", first), repeat("b ", second), max_length));
  };
  EXPECT_EQ(fitted(2, 9, 9), "a a [SEP] b b b b");
  EXPECT_EQ(fitted(9, 2, 9), "a a a a [SEP] b b");
  EXPECT_EQ(fitted(5, 5, 8), "a a [SEP] b b b");
  EXPECT_EQ(fitted(6, 5, 8), "a a a [SEP] b b");
  EXPECT_EQ(fitted(10, 9, 8), "a a a [SEP] b b");
  EXPECT_EQ(fitted(5, 4, 4), "a [SEP]");
  EXPECT_FALSE(bert.encode("a b", {}, 4).truncated);
  EXPECT_TRUE(bert.encode("a b a", {}, 4).truncated);
  EXPECT_TRUE(throws([&] { bert.encode("a", "b", 3); }, "leaves no room"));
}

TEST_F(Tokenizer, KnowsItsVocabulary) {
  EXPECT_EQ(bert.vocab_size(), 25);
  EXPECT_EQ(bert.token_to_id("<e>"), 24);
  EXPECT_FALSE(bert.token_to_id("none"));
  EXPECT_EQ(with_config("{}", "[UNK]\r\n[CLS]\r\n[SEP]\r\n[PAD]\r\n").special_id("pad_token"), 3);
  EXPECT_TRUE(throws<IndexError>([&] { bert.id_to_token(25); }, "25 is outside"));
  EXPECT_TRUE(throws([&] { bert.encode("caf\xE9"); }, "not UTF-8"));
}

TEST_F(Tokenizer, VocabularyFileFollowsTheConfig) {
  EXPECT_EQ(tokens(with_config("{}"), "Müller 中中"), "muller 中 中");
  EXPECT_EQ(tokens(with_config(R"({"do_lower_case": false})"), "Müller"), "Müller");
  EXPECT_EQ(tokens(with_config(R"({"strip_accents": false})"), "Müller"), "müller");
  EXPECT_EQ(tokens(with_config(R"({"tokenize_chinese_chars": false})"), "中中"), "中 ##中");
  EXPECT_EQ(with_config(R"({"model_max_length": 512})").model_max_length(), 512);
  EXPECT_FALSE(
      with_config(R"({"model_max_length": 1000000000000000019884624838656})").model_max_length());
}

TEST_F(Tokenizer, OlderFilesAddTokensToo) {
  folder.write("added_tokens.json", R"({"new": 10, "<e>": 9})");
  folder.write("special_tokens_map.json", R"({"additional_special_tokens": ["<e>"]})");
  EXPECT_EQ(with_config("{}").encode("<e>NEW<E>").ids, (Ids{2, 9, 10, 1, 1, 1, 3}));
  folder.write("added_tokens.json", R"({"new": 4})");
  EXPECT_TRUE(throws([&] { load(); }, "new is listed with id 4"));
}

TEST_F(Tokenizer, ConfigOverridesTheNormaliserAsInTransformers) {
  bert.save_pretrained(folder.path());
  EXPECT_EQ(tokens(with_config(R"({"do_lower_case": false})"), "Müller"), "Müller");
  EXPECT_EQ(tokens(edited(R"("strip_accents":null)", R"("strip_accents":true)"), "Müller"),
            "[UNK]");
  EXPECT_EQ(tokens(with_config(R"({"do_lower_case": false, "strip_accents": null})"), "Müller"),
            "Müller");
}

TEST_F(Tokenizer, SpecialTokensMapOverridesOnlyAnOlderConfig) {
  folder.write("special_tokens_map.json", R"({"pad_token": "muller"})");
  EXPECT_EQ(with_config(R"({"pad_token": "[PAD]"})").special_id("pad_token"), 4);
  EXPECT_EQ(
      with_config(R"({"pad_token": "[PAD]", "added_tokens_decoder": {}})").special_id("pad_token"),
      0);
}

TEST_F(Tokenizer, AnAddedTokenOfWhiteSpaceCanBeSwallowed) {
  const io::Tokenizer tokenizer = with_config(R"({"added_tokens_decoder": {
      "9": {"content": "\n", "lstrip": true, "rstrip": true}}})");
  EXPECT_EQ(tokenizer.encode("\n \nmuller\n").ids, (Ids{2, 9, 4, 9, 3}));
}

TEST_F(Tokenizer, RefusesWhatItDoesNotImplement) {
  EXPECT_TRUE(throws<FileNotFoundError>([&] { load(); }, "has no tokenizer"));
  for (const std::string setting :
       {R"("do_basic_tokenize": false)", R"("never_split": ["a"])", R"("truncation_side": "left")",
        R"("tokenizer_class": "BertJapaneseTokenizer")", R"("split_special_tokens": true)",
        R"("padding_side": "left")"}) {
    EXPECT_TRUE(throws([&] { with_config('{' + setting + '}'); }, "not implemented")) << setting;
  }
  EXPECT_TRUE(throws([&] { with_config(R"({"do_lower_case": "no"})"); }, "must be true or false"));

  with_config("{}");
  EXPECT_TRUE(throws([&] { edited("BertNormalizer", "NFKC"); },
                     "tokenizer.json: normalizer.type is \"NFKC\", which is not implemented"));
  EXPECT_TRUE(throws([&] { edited("BertPreTokenizer", "Digits"); }, "pre_tokenizer.type"));
  EXPECT_TRUE(throws([&] { edited("BertProcessing", "Sequence"); }, "post_processor.type"));
  EXPECT_TRUE(throws([&] { edited(R"("WordPiece","unk)", R"("BPE","unk)"); }, "model.type"));
  EXPECT_TRUE(
      throws([&] { edited(R"({"type":"BertPreTokenizer"})", "null"); }, "pre_tokenizer.type"));
  EXPECT_TRUE(throws([&] { edited(R"("post_processor")", R"("other")"); }, "post_processor.type"));
  EXPECT_TRUE(throws([&] { edited(R"("Right","max)", R"("Left","max)"); }, "truncation.direction"));
  EXPECT_TRUE(throws([&] { edited(R"("Right","pad)", R"("Left","pad)"); }, "padding.direction"));

  std::filesystem::remove(folder / "tokenizer.json");
  std::filesystem::remove(folder / "tokenizer_config.json");
  bert.save_pretrained(folder.path());
  EXPECT_TRUE(throws([&] { with_config(R"({"tokenizer_class": "BertJapaneseTokenizer"})"); },
                     "tokenizer_class"));
  folder.write("config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})");
  EXPECT_TRUE(throws([&] { with_config("{}"); }, "config.json: tokenizer_class"));
}

TEST_F(Tokenizer, FollowsATemplate) {
  const io::Encoding encoding = edited(R"("type":"BertProcessing")", R"("type":"TemplateProcessing",
      "single": [{"Sequence": {"id": "A", "type_id": 0}}],
      "pair": [{"Sequence": {"id": "B", "type_id": 1}}, {"SpecialToken": {"id": "x", "type_id": 2}},
               {"Sequence": {"id": "A", "type_id": 0}}],
      "special_tokens": {"x": {"id": "x", "ids": [3, 2], "tokens": ["[SEP]", "[CLS]"]}})")
                                    .encode("a", "b");
  EXPECT_EQ(encoding.ids, (Ids{6, 3, 2, 5}));
  EXPECT_EQ(encoding.type_ids, (Ids{1, 2, 2, 0}));
}

TEST_F(Tokenizer, SavingReplacesAnotherTokenizersFiles) {
  const TemporaryFolder output;
  bert.save_pretrained(output.path());
  with_config(R"({"do_lower_case": false})").save_pretrained(output.path());
  EXPECT_EQ(output.read("vocab.txt"), kVocabulary);
  EXPECT_EQ(io::Tokenizer::from_pretrained(output.path()).encode("Müller").ids, (Ids{2, 6, 3}));
}

TEST_F(Tokenizer, ALongTextCostsTimeAndMemoryInProportion) {
  constexpr int kBytes = 2'000'000;
  const auto seconds_for = [&](const std::string& unit, int bytes) {
    const std::string text = repeat(unit, bytes / static_cast<int>(unit.size()));
    const std::clock_t start = std::clock();
    bert.encode(text);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  const auto peak_bytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
  };
  // Words, one word, and marks that are all out of order. A child starts with a peak of its own.
  for (const char* unit : {"playings Kyōto ", "a", "\u0301\u0323"}) {
    ChildProcess child([&] {
      const int64_t before = peak_bytes();
      const double slowdown = seconds_for(unit, kBytes) / seconds_for(unit, kBytes / 10);
      EXPECT_LT(slowdown, 40) << "a quadratic cost gives 100";
      EXPECT_LT(peak_bytes() - before, 50 * kBytes);
      std::fflush(stdout);
      return !HasFailure();
    });
    EXPECT_TRUE(child.succeeds()) << unit;
  }
}

// print_code_point_digests.py builds the same vocabulary and text. Unicode has next to nothing but
// ideographs beyond them.
TEST_F(Tokenizer, EveryCharacterOfTheFirstThreePlanesGetsTheReferenceIds) {
  std::string vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n";
  std::string text;
  for (int32_t code_point = 0; code_point < 0x30000; ++code_point) {
    if (!utf8proc_codepoint_valid(code_point)) continue;
    std::array<uint8_t, 4> bytes{};
    const std::string character(bytes.data(),
                                bytes.data() + utf8proc_encode_char(code_point, bytes.data()));
    text.append("a").append(character).append("a ");
    if (code_point >= '!' && code_point < 0x12000 && !io::trim(character).empty()) {
      vocabulary.append(character).append("\n##").append(character).append("\n");
    }
  }
  const auto digest_with = [&](std::string_view config) {
    uint32_t digest = 0;
    for (const int32_t id : with_config(config, vocabulary).encode(text).ids)
      digest = digest * 31 + id;
    return digest;
  };
  EXPECT_EQ(digest_with("{}"), 3715076309);
  EXPECT_EQ(digest_with(R"({"strip_accents": false})"), 966402630);
  EXPECT_EQ(digest_with(R"({"do_lower_case": false})"), 20849679);
}

}  // namespace
}  // namespace tapegrad::testing
