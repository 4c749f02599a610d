#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tapegrad/io/companion_files.h"
#include "tapegrad/io/tokenizer.h"
#include "tapegrad/models/head.h"
#include "tapegrad/models/pooling.h"

namespace tapegrad::models {

/// A module that comes after pooling.
struct SentenceModule {
  enum class Kind { kDense, kLayerNorm, kNormalize };

  Kind kind;
  /// The folder of its weights, within the model's.
  std::string path;
  /// The rest is for kDense.
  int64_t outputs = 0;
  bool has_bias = true;
  Activation activation = Activation::kTanh;
  bool adds_input = false;

  std::string weights_file() const { return path + "/model.safetensors"; }
};

/// What the files of sentence-transformers add to a model folder.
struct SentenceConfig {
  /// Their results are concatenated in this order.
  std::vector<Pooling> poolings{Pooling::kMean};
  std::vector<SentenceModule> later_modules;
  bool lowers_case = false;
  /// By name. A prompt goes before a text.
  std::map<std::string, std::string> prompts;
  std::optional<std::string> default_prompt_name;
  /// Whether the prompt's tokens are pooled with those of the text.
  bool includes_prompt = true;
  /// Whether the folder has modules at all.
  bool has_modules = false;
  std::optional<int64_t> max_seq_length;
  /// Vectors are cut to this many numbers, after any normalization.
  std::optional<int64_t> truncate_dim;
  std::string similarity = "cosine";

  /// Whether that similarity puts vectors in the order that their cosines do.
  bool ranks_by_cosine() const {
    const bool are_unit = !truncate_dim && !later_modules.empty() &&
                          later_modules.back().kind == SentenceModule::Kind::kNormalize;
    return similarity == "cosine" || (are_unit && similarity != "manhattan");
  }

  /// The defaults if there are no such files. A module or a setting that is not implemented is
  /// refused. `kind` is one that is made of modules.
  static SentenceConfig load(const std::filesystem::path& folder, HeadKind kind);
  /// Replaces an embedding model's settings, in the spelling that all versions read.
  void write_to(io::CompanionFiles& companions, int64_t hidden_size) const;

  /// The `prompt` that is given, or the one of that `name`, or else the default one.
  std::string choose_prompt(const std::optional<std::string>& prompt = {},
                            const std::optional<std::string>& name = {}) const;
  /// What the tokenizer gets.
  std::string with_prompt(const std::string& prompt, const std::string& text) const;
  /// How many tokens at the start of such a text are left out of the pooling.
  int64_t skipped_tokens(const std::string& prompt, const io::Tokenizer& tokenizer) const;
};

/// The length limit in a CrossEncoder's folder, if it is one and states one. Refuses settings as
/// above.
std::optional<int64_t> reranker_length(const std::filesystem::path& folder);

}  // namespace tapegrad::models
