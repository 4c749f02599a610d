#include <gtest/gtest.h>

#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/text.h"
#include "tapegrad/io/tokenizer.h"

namespace tapegrad::testing {
namespace {

constexpr const char* kTinyWhisper = TEST_DATA "/models/tiny_whisper";

class WhisperTokenizer : public ::testing::Test {
 protected:
  io::Tokenizer with_settings(const std::string& members) const {
    folder.write("tokenizer.json", io::read_file(std::string(kTinyWhisper) + "/tokenizer.json"));
    folder.write("tokenizer_config.json",
                 R"({"tokenizer_class": "WhisperTokenizerFast", )" + members + "}");
    return io::Tokenizer::from_pretrained(folder.path());
  }

  std::string framed(const std::string& members) const {
    const io::Tokenizer tokenizer = with_settings(members);
    return tokenizer.decode(tokenizer.encode("a").ids);
  }

  TemporaryFolder folder;
};

TEST_F(WhisperTokenizer, FramesATextAndKnowsItsSpecialTokens) {
  const auto tokenizer = io::Tokenizer::from_pretrained(kTinyWhisper);
  EXPECT_EQ(tokenizer.encode(" the<|de|>ü").ids, (std::vector{263, 271, 258, 265, 261, 262}));
  EXPECT_EQ(tokenizer.token_to_id("<|transcribe|>"), 267);
  EXPECT_EQ(tokenizer.special_id("pad_token"), 262);
  ASSERT_EQ(tokenizer.vocab_size(), 272);
  for (int32_t id = 0; id < 272; ++id) EXPECT_EQ(tokenizer.is_special(id), id >= 262) << id;
}

TEST_F(WhisperTokenizer, TheConfigDecidesThePrefix) {
  EXPECT_EQ(framed(R"("language": "German", "task": "translate")"),
            "<|startoftranscript|><|de|><|translate|><|notimestamps|>a<|endoftext|>");
  EXPECT_EQ(framed(R"("language": "en", "task": null, "predict_timestamps": true)"),
            "<|startoftranscript|><|en|>a<|endoftext|>");
  EXPECT_TRUE(throws([&] { framed(R"("language": "Elvish")"); }, "one of Whisper's languages"));
  EXPECT_TRUE(throws([&] { framed(R"("language": "French")"); }, "lacks <|fr|>"));
  EXPECT_TRUE(throws([&] { framed(R"("task": "sing")"); }, "task is \"sing\""));
}

TEST_F(WhisperTokenizer, SavingKeepsTheSpellings) {
  folder.write("normalizer.json", R"({"colour": "color"})");
  with_settings(R"("pad_token": null)").save_pretrained(folder / "saved");
  EXPECT_EQ(folder.read("saved/normalizer.json"), R"({"colour": "color"})");
}

// The expected texts are those of Python's bytes.decode(errors="replace").
TEST(ToValidUtf8, ReplacesEachUnfinishedCharacterOrStrayByte) {
  EXPECT_EQ(io::to_valid_utf8(""), "");
  EXPECT_EQ(io::to_valid_utf8("aü中🙂"), "aü中🙂");
  EXPECT_EQ(io::to_valid_utf8("x\xF0\x9F\x99"), "x\uFFFD");
  EXPECT_EQ(io::to_valid_utf8("\xE4\xB8x\xC3\xC3\xBC"), "\uFFFDx\uFFFDü");
  EXPECT_EQ(io::to_valid_utf8("\xF0\x9Fx\x80\xFF"), "\uFFFDx\uFFFD\uFFFD");
  // An overlong form, a surrogate, and a start beyond U+10FFFF.
  EXPECT_EQ(io::to_valid_utf8("\xE0\x80\x80"), "\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(io::to_valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(io::to_valid_utf8("\xF4\x90"), "\uFFFD\uFFFD");
}

}  // namespace
}  // namespace tapegrad::testing
