#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "tokenizer/added_tokens.h"
#include "tokenizer/byte_pairs.h"
#include "tokenizer/normalizer.h"
#include "tokenizer/post_processor.h"
#include "tokenizer/pre_tokenizer.h"
#include "tokenizer/unigram.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/word_piece.h"

namespace tapegrad::io {

/// A tokenizer's parts. Text goes through the first six in order.
struct Pipeline {
  AddedTokens verbatim_tokens;
  Normalizer normalizer;
  AddedTokens normalized_tokens;
  PreTokenizer pre_tokenizer;
  std::variant<WordPiece, BytePairs, Unigram> model;
  Templates templates;

  Vocabulary vocabulary;
  /// By keys such as "pad_token".
  std::map<std::string, int32_t, std::less<>> ids_by_role;
  /// Each added token, and whether its own entry calls it special.
  std::map<int32_t, bool> added_ids;
  /// Those that the config lists.
  std::set<int32_t> special_ids;
  std::optional<int64_t> model_max_length;
  /// The `tokenizer_class` that only the model's config.json gives away, if any.
  std::string implied_class;
};

/// The content of a tokenizer's files, by name.
using TokenizerFiles = std::map<std::string, std::string>;

/// `files` come from `folder`, and include tokenizer.json, vocab.txt, spm.model, or vocab.json and
/// merges.txt.
Pipeline load_pipeline(const TokenizerFiles& files, const std::filesystem::path& folder);

}  // namespace tapegrad::io
