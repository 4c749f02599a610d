#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "tokenizer/added_tokens.h"
#include "tokenizer/normalizer.h"
#include "tokenizer/post_processor.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/word_piece.h"

namespace tapegrad::io {

/// A tokenizer's parts. Text goes through the first five in order.
struct Pipeline {
  AddedTokens verbatim_tokens;
  Normalizer normalizer;
  AddedTokens normalized_tokens;
  WordPiece model;
  Templates templates;

  Vocabulary vocabulary;
  int32_t pad_id = 0;
  std::optional<int64_t> model_max_length;
};

/// The content of a tokenizer's files, by name.
using TokenizerFiles = std::map<std::string, std::string>;

/// `files` come from `folder`, and include tokenizer.json or vocab.txt.
Pipeline load_pipeline(const TokenizerFiles& files, const std::filesystem::path& folder);

}  // namespace tapegrad::io
