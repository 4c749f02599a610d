#include "tapegrad/train/text_encoder.h"

#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"

namespace tapegrad::train {

TextEncoder::TextEncoder(const std::filesystem::path& folder, const models::BertConfig& config,
                         std::optional<int64_t> max_length)
    : tokenizer_(io::Tokenizer::from_pretrained(folder)),
      max_length_(max_length.value_or(config.max_seq_length.value_or(std::min(
          config.max_position_embeddings, tokenizer_.model_max_length().value_or(INT64_MAX))))),
      takes_pairs_(config.type_vocab_size > 1) {
  require(tokenizer_.vocab_size() <= config.vocab_size,
          "{}: the tokenizer has ids up to {}, but the model has only {} word embeddings", folder,
          tokenizer_.vocab_size() - 1, config.vocab_size);
  constexpr int64_t kShortest = 5;  // [CLS] a [SEP] b [SEP]
  require(max_length_ >= kShortest && max_length_ <= config.max_position_embeddings,
          "max_seq_length is {}, but must be from {} to the model's {} positions", max_length_,
          kShortest, config.max_position_embeddings);
}

std::vector<io::Encoding> TextEncoder::encode(std::span<const Example> examples) const {
  const Op op("tokenize");
  constexpr int64_t kGrain = 64;
  std::vector<io::Encoding> encodings(examples.size());
  parallel_for(std::ssize(examples), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      require(takes_pairs_ || !examples[i].pair,
              "the model has one token type, so it cannot take pairs");
      encodings[i] = tokenizer_.encode(examples[i].text, examples[i].pair, max_length_);
    }
  });
  return encodings;
}

}  // namespace tapegrad::train
