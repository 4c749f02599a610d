#pragma once

#include <array>

namespace tapegrad::io {

constexpr const char* kModelConfigFile = "config.json";
constexpr const char* kPipelineFile = "tokenizer.json";
constexpr const char* kVocabularyFile = "vocab.txt";
constexpr const char* kBytePairVocabularyFile = "vocab.json";
constexpr const char* kMergesFile = "merges.txt";
/// Only the slow tokenizers of Transformers read it.
constexpr const char* kSentencePieceFile = "sentencepiece.bpe.model";
constexpr const char* kDebertaVocabularyFile = "spm.model";
constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";
constexpr const char* kSpecialTokensFile = "special_tokens_map.json";
constexpr const char* kAddedTokensFile = "added_tokens.json";
/// Whisper's English spellings. Only Transformers reads them, to score transcripts.
constexpr const char* kSpellingsFile = "normalizer.json";

/// The files that a tokenizer may have besides its vocabulary.
inline constexpr std::array kTokenizerSettingsFiles{kTokenizerConfigFile, kSpecialTokensFile,
                                                    kAddedTokensFile, kSpellingsFile};
inline constexpr std::array kVocabularyFiles{kPipelineFile,           kVocabularyFile,
                                             kBytePairVocabularyFile, kMergesFile,
                                             kSentencePieceFile,      kDebertaVocabularyFile};

}  // namespace tapegrad::io
