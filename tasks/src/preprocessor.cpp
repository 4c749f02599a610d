#include "tapegrad/tasks/preprocessor.h"

#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"

namespace tapegrad::tasks {

constexpr int64_t kTextsInATask = 64;

Preprocessor::Preprocessor(const models::ModelFolder& folder, std::optional<int64_t> max_length,
                           int64_t default_length)
    : tokenizer_(io::Tokenizer::from_pretrained(folder.path)) {
  const models::EncoderSpec spec = folder.config.spec();
  require(tokenizer_.vocab_size() <= spec.vocab_size,
          "{}: the tokenizer has ids up to {}, but the model has only {} word embeddings",
          folder.path, tokenizer_.vocab_size() - 1, spec.vocab_size);
  folder.config.require_whole_vocabulary(tokenizer_.vocab_size(), folder.path);
  takes_pairs_ = !spec.type_vocab_size ||
                 std::ranges::max(tokenizer_.encode("a", "b").type_ids) < *spec.type_vocab_size;
  max_length_ = max_length.value_or(folder.config.finetuning.max_seq_length.value_or(std::min(
      {default_length, spec.max_length, tokenizer_.model_max_length().value_or(INT64_MAX)})));
  const int64_t shortest = tokenizer_.special_count(/*pair=*/true) + 2;
  require(max_length_ >= shortest && max_length_ <= spec.longest_text(),
          "{} is {}, but must be from {} to the model's {} positions", "max_seq_length"_option,
          max_length_, shortest, spec.longest_text());
}

std::vector<io::Encoding> Preprocessor::encode(std::span<const Example> examples) const {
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

std::vector<io::Tokens> Preprocessor::tokenize(std::span<const Example> examples) const {
  const Op op("tokenize");
  std::vector<io::Tokens> tokens(examples.size());
  parallel_for(std::ssize(examples), kTextsInATask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      tokens[i] = tokenizer_.tokenize(examples[i].pair ? *examples[i].pair : examples[i].text);
    }
  });
  return tokens;
}

void Preprocessor::require_pairs() const {
  require(takes_pairs_, "the model has one token type, so it cannot take pairs");
}

void Preprocessor::warn_of_truncation(const models::Notify& warn, std::string_view source,
                                      int64_t truncated, size_t count) const {
  if (truncated == 0 || !warn) return;
  warn(fmt::format("{}{}{} of {} texts were cut to {} tokens; see {}", source,
                   source.empty() ? "" : ": ", truncated, count, max_length_,
                   "max_seq_length"_option));
}

}  // namespace tapegrad::tasks
