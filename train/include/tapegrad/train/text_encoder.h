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
  /// it takes. Throws if the tokenizer in `folder` or the length does not fit `config`.
  TextEncoder(const std::filesystem::path& folder, const models::BertConfig& config,
              std::optional<int64_t> max_length);

  const io::Tokenizer& tokenizer() const { return tokenizer_; }
  int64_t max_length() const { return max_length_; }

  std::vector<io::Encoding> encode(std::span<const Example> examples) const;

 private:
  io::Tokenizer tokenizer_;
  int64_t max_length_;
  bool takes_pairs_;
};

}  // namespace tapegrad::train
