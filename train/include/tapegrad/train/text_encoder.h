#pragma once

#include <span>

#include "tapegrad/io/tokenizer.h"
#include "tapegrad/models/bert_config.h"
#include "tapegrad/train/examples.h"

namespace tapegrad::train {

/// A model's tokenizer, with the length to which its texts are cut.
class TextEncoder {
 public:
  /// Without a `max_length`, the one that the model was fine-tuned with, or else the longest that
  /// it takes, up to `usual_length`. Throws if the tokenizer in `folder` or the length does not fit
  /// `config`.
  TextEncoder(const std::filesystem::path& folder, const models::BertConfig& config,
              std::optional<int64_t> max_length, int64_t usual_length = INT64_MAX);

  const io::Tokenizer& tokenizer() const { return tokenizer_; }
  int64_t max_length() const { return max_length_; }

  /// Each cut to the length.
  std::vector<io::Encoding> encode(std::span<const Example> examples) const;
  /// The last text of each example, whole, with offsets and without special tokens.
  std::vector<io::Tokens> tokenize(std::span<const Example> examples) const;

  /// Throws unless the model can tell two texts apart as its tokenizer marks them.
  void require_pairs() const;

 private:
  io::Tokenizer tokenizer_;
  int64_t max_length_;
  bool takes_pairs_;
};

}  // namespace tapegrad::train
