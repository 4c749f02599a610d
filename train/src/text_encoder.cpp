#include "tapegrad/train/text_encoder.h"

#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"

namespace tapegrad::train {

namespace {

constexpr int64_t kTextsInATask = 64;

}  // namespace

TextEncoder::TextEncoder(const std::filesystem::path& folder, const models::BertConfig& config,
                         std::optional<int64_t> max_length, int64_t usual_length)
    : tokenizer_(io::Tokenizer::from_pretrained(folder)),
      max_length_(max_length.value_or(config.max_seq_length.value_or(
          std::min({usual_length, config.max_length(),
                    tokenizer_.model_max_length().value_or(INT64_MAX)})))),
      takes_pairs_(!config.family->has_token_types ||
                   std::ranges::max(tokenizer_.encode("a", "b").type_ids) <
                       config.type_vocab_size) {
  require(tokenizer_.vocab_size() <= config.vocab_size,
          "{}: the tokenizer has ids up to {}, but the model has only {} word embeddings", folder,
          tokenizer_.vocab_size() - 1, config.vocab_size);
  config.require_whole_vocabulary(tokenizer_.vocab_size(), folder);
  const int64_t shortest = tokenizer_.special_count(/*pair=*/true) + 2;
  require(max_length_ >= shortest && max_length_ <= config.max_length(),
          "max_seq_length is {}, but must be from {} to the model's {} positions", max_length_,
          shortest, config.max_length());
}

std::vector<io::Encoding> TextEncoder::encode(std::span<const Example> examples) const {
  const Op op("tokenize");
  std::vector<io::Encoding> encodings(examples.size());
  parallel_for(std::ssize(examples), kTextsInATask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (examples[i].pair) require_pairs();
      encodings[i] = tokenizer_.encode(examples[i].text, examples[i].pair, max_length_);
    }
  });
  return encodings;
}

std::vector<io::Tokens> TextEncoder::tokenize(std::span<const Example> examples) const {
  const Op op("tokenize");
  std::vector<io::Tokens> tokens(examples.size());
  parallel_for(std::ssize(examples), kTextsInATask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      tokens[i] = tokenizer_.tokenize(examples[i].pair ? *examples[i].pair : examples[i].text);
    }
  });
  return tokens;
}

void TextEncoder::require_pairs() const {
  require(takes_pairs_, "the model has one token type, so it cannot take pairs");
}

}  // namespace tapegrad::train
