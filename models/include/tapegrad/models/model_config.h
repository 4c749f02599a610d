#pragma once

#include <filesystem>
#include <set>

#include "tapegrad/models/encoder.h"

namespace tapegrad::models {

// The values of `problem_type`.
constexpr const char* kSingleLabel = "single_label_classification";
constexpr const char* kMultiLabel = "multi_label_classification";
constexpr const char* kRegression = "regression";

/// How a model was fine-tuned here, so that it can be used in the same way. It is stored under the
/// key "tapegrad".
struct FinetuningRecord {
  /// Empty if the model was not fine-tuned here.
  std::vector<std::string> text_columns;
  std::optional<int64_t> max_seq_length;
  /// Whether the labels were found in the training file and sorted.
  bool labels_from_data = false;
  /// Whether the tokenizer's vocabulary was checked against the word table.
  bool tokenizer_was_checked = false;
  /// Whether a Python program gave the labels as numbers or booleans.
  bool labels_are_literals = false;
  /// The columns that made up the text, if there were several, and what joined them.
  std::vector<std::string> joined_columns;
  std::string text_column_delimiter;
  /// Set if a classifier was trained on windows.
  std::optional<int64_t> doc_stride;
  /// Any other keys that are true. They belong to the task.
  std::set<std::string> task_flags;
};

/// An encoder model's config.json.
struct ModelConfig {
  std::shared_ptr<const EncoderConfig> encoder;
  /// `id2label`, in the order of the ids.
  std::vector<std::string> labels;
  /// The first of `architectures`, such as "BertForMaskedLM". It and `problem_type` may be empty.
  std::string architecture;
  std::string problem_type;
  FinetuningRecord finetuning;
  bool tie_word_embeddings = true;
  /// The file's other keys, as a JSON object. They are written back unchanged.
  std::string other_keys = "{}";

  /// Refuses an unknown model type, and any setting that would change the computation but is not
  /// implemented. Errors name `source`.
  static ModelConfig parse(const std::string& json,
                           const std::filesystem::path& source = "the config");
  /// Parses `folder`/config.json.
  static ModelConfig load(const std::filesystem::path& folder);
  std::string to_json() const;

  /// Throws if a tokenizer of that many tokens leaves too much of the word table unused.
  void require_whole_vocabulary(int64_t tokens, const std::filesystem::path& folder) const;

  EncoderSpec spec() const { return encoder->spec(); }
  /// Of a sequence classifier. If none is stated, one label means regression.
  std::string effective_problem_type() const {
    return !problem_type.empty() ? problem_type : labels.size() == 1 ? kRegression : kSingleLabel;
  }
};

}  // namespace tapegrad::models
