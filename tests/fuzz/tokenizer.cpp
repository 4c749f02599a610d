#include "tapegrad/io/tokenizer.h"

#include "fuzzer.h"
#include "tapegrad/io/text.h"

namespace tapegrad::fuzz {
namespace {

void check_encoding(const io::Tokenizer& loaded, std::string_view text,
                    std::optional<std::string_view> pair) {
  constexpr int64_t kMaxLength = 12;
  const io::Encoding whole = loaded.encode(text, pair);
  check(whole.type_ids.size() == whole.ids.size(), "every token has a type");
  for (const int32_t id : whole.ids) {
    check(id >= 0 && id < loaded.vocab_size(), "an id is in the vocabulary");
  }
  for (const io::Span span : loaded.tokenize(text).offsets) {
    check(span.begin >= 0 && span.begin <= span.end && span.end <= std::ssize(text),
          "offsets lie in the text");
  }
  loaded.decode(whole.ids);
  io::Encoding cut;
  if (!accepts([&] { cut = loaded.encode(text, pair, kMaxLength); })) return;
  check(std::ssize(cut.ids) == std::min(std::ssize(whole.ids), kMaxLength),
        "truncation fills the room");
  check(cut.truncated == (cut.ids != whole.ids), "truncation is reported");
}

void check_tokenizer(std::string_view text, std::string_view pair) {
  std::optional<io::Tokenizer> loaded;
  if (!accepts([&] { loaded = io::Tokenizer::from_pretrained(folder()); })) return;
  check(loaded->special_id("pad_token").value_or(-1) < loaded->vocab_size(),
        "the padding id is in the vocabulary");

  if (!io::is_valid_utf8(text) || !io::is_valid_utf8(pair)) {
    check(!accepts([&] { loaded->encode(text, pair); }), "a text that is not UTF-8 is refused");
    return;
  }
  check_encoding(*loaded, text, std::nullopt);
  check_encoding(*loaded, text, pair);
}

}  // namespace

/// The parts are two texts and the tokenizer's files. An empty part is a file that is absent.
void tokenizer(std::string_view input) {
  const std::string_view text = take_part(input);
  const std::string_view pair = take_part(input);
  for (const char* name :
       {"tokenizer.json", "vocab.txt", "tokenizer_config.json", "special_tokens_map.json",
        "added_tokens.json", "config.json", "vocab.json", "merges.txt"}) {
    if (const std::string_view content = take_part(input); !content.empty()) write(name, content);
  }
  check_tokenizer(text, pair);
}

/// The parts are a text and an spm.model.
void sentencepiece(std::string_view input) {
  const std::string_view text = take_part(input);
  write("spm.model", input);
  write("tokenizer_config.json",
        R"({"tokenizer_class": "DebertaV2Tokenizer", "do_lower_case": true})");
  check_tokenizer(text, text);
}

}  // namespace tapegrad::fuzz
