#pragma once

#include <span>

#include "tapegrad/data/examples.h"
#include "tapegrad/models/model_folder.h"

namespace tapegrad::tasks {

using data::Example;
using data::Examples;

/// A model's tokenizer, with the length to which its texts are truncated.
class Preprocessor {
 public:
  /// Without a `max_length`, it takes the one that the model was fine-tuned with, or else the
  /// model's limit up to `default_length`. Throws if the tokenizer or the length does not fit the
  /// model.
  Preprocessor(const models::ModelFolder& folder, std::optional<int64_t> max_length,
               int64_t default_length = INT64_MAX);

  const io::Tokenizer& tokenizer() const { return tokenizer_; }
  int64_t max_length() const { return max_length_; }

  /// With special tokens, and truncated.
  std::vector<io::Encoding> encode(std::span<const Example> examples) const;
  /// The last text of each example, whole, with offsets and without special tokens.
  std::vector<io::Tokens> tokenize(std::span<const Example> examples) const;

  /// Throws unless the model has the token types that its tokenizer gives to a pair.
  void require_pairs() const;

  /// Tells `warn` how many of `count` texts were truncated, if any were. `source` may be empty.
  void warn_of_truncation(const models::Notify& warn, std::string_view source, int64_t truncated,
                          size_t count) const;

 private:
  io::Tokenizer tokenizer_;
  int64_t max_length_;
  bool takes_pairs_;
};

}  // namespace tapegrad::tasks
