#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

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
};

/// What the files of sentence-transformers add to a model folder.
struct SentenceConfig {
  /// Their results are concatenated in this order.
  std::vector<Pooling> poolings{Pooling::kMean};
  std::vector<SentenceModule> later_modules;
  bool lowers_case = false;
  std::string prompt;
  /// Whether the prompt's tokens are pooled with those of the text.
  bool includes_prompt = true;
  /// Whether the folder has modules at all.
  bool has_modules = false;
  std::optional<int64_t> max_seq_length;
  /// Vectors are cut to this many numbers, after any normalization.
  std::optional<int64_t> truncate_dim;

  /// The defaults if there are no such files. A module or a setting that is not implemented is
  /// refused.
  static SentenceConfig load(const std::filesystem::path& folder);
};

/// The length limit in a CrossEncoder's folder, if it is one and states one. Refuses settings as
/// above.
std::optional<int64_t> reranker_length(const std::filesystem::path& folder);

}  // namespace tapegrad::models
