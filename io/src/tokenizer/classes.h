#pragma once

// Transformers' tokenizer classes that are implemented. Any other class splits text in its own way,
// whatever the files describe, and is refused.

#include <array>
#include <string_view>

#include "tokenizer/whisper_prefix.h"

namespace tapegrad::io {

/// In the order of the alternatives of Pipeline::model.
enum class Algorithm { kWordPiece, kBytePairs, kUnigram };

constexpr std::array kSpecialTokenKeys{"unk_token",  "sep_token", "pad_token", "cls_token",
                                       "mask_token", "bos_token", "eos_token"};
/// The defaults for those keys. An empty one means that the class has no such token.
using SpecialTokens = std::array<std::string_view, kSpecialTokenKeys.size()>;

/// Which special tokens go around texts, where no tokenizer.json says. RoBERTa has two separators
/// within a pair, and Whisper starts with the tokens of a language and a task.
enum class Framing { kBert, kRoberta, kWhisper, kNone };

struct TokenizerClass {
  /// Without "Fast".
  std::string_view name;
  Algorithm algorithm;
  SpecialTokens special_tokens;
  Framing framing;
  /// A folder of this model type need not name the class.
  std::string_view implied_by;
  /// Its ids are those of spm.model, followed by any special tokens that the file lacks. Other
  /// classes renumber SentencePiece's pieces.
  bool reads_spm_model = false;
};

constexpr SpecialTokens kSquareTokens{"[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"};
constexpr SpecialTokens kAngleTokens{"<unk>", "</s>", "<pad>", "<s>", "<mask>", "<s>", "</s>"};

/// The first class of each algorithm is its default.
constexpr auto kTokenizerClasses = std::to_array<TokenizerClass>({
    {"BertTokenizer", Algorithm::kWordPiece, kSquareTokens, Framing::kBert, "bert"},
    {"DistilBertTokenizer", Algorithm::kWordPiece, kSquareTokens, Framing::kBert, "distilbert"},
    {"ElectraTokenizer", Algorithm::kWordPiece, kSquareTokens, Framing::kBert, "electra"},
    {"MPNetTokenizer",
     Algorithm::kWordPiece,
     {"[UNK]", "</s>", "<pad>", "<s>", "<mask>", "<s>", "</s>"},
     Framing::kRoberta,
     "mpnet"},
    {"RobertaTokenizer", Algorithm::kBytePairs, kAngleTokens, Framing::kRoberta, "roberta"},
    {"WhisperTokenizer",
     Algorithm::kBytePairs,
     {kEndOfText, "", kEndOfText, "", "", kEndOfText, kEndOfText},
     Framing::kWhisper,
     "whisper"},
    {"GPT2Tokenizer",
     Algorithm::kBytePairs,
     {kEndOfText, "", "", "", "", kEndOfText, kEndOfText},
     Framing::kNone,
     "gpt2"},
    {"XLMRobertaTokenizer", Algorithm::kUnigram, kAngleTokens, Framing::kRoberta, "xlm-roberta"},
    {"CamembertTokenizer", Algorithm::kUnigram, kAngleTokens, Framing::kRoberta, "camembert"},
    {"DebertaV2Tokenizer",
     Algorithm::kUnigram,
     {"[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]", "[CLS]", "[SEP]"},
     Framing::kBert,
     "deberta-v2",
     true},
});

}  // namespace tapegrad::io
