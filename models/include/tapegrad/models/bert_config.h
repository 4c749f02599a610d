#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tapegrad/models/family.h"

namespace tapegrad::models {

/// Transformers' config.json for any of the BERT family, under BERT's names and with its defaults.
struct BertConfig {
  const Family* family = families().data();
  int64_t vocab_size = 30522;
  int64_t hidden_size = 768;
  int64_t num_hidden_layers = 12;
  int64_t num_attention_heads = 12;
  int64_t intermediate_size = 3072;
  int64_t max_position_embeddings = 512;
  int64_t type_vocab_size = 2;
  Activation hidden_act = Activation::kGelu;
  double hidden_dropout_prob = 0.1;
  double attention_probs_dropout_prob = 0.1;
  std::optional<double> classifier_dropout;
  /// Before a head for questions. Only DistilBERT has it.
  double span_dropout = 0;
  double layer_norm_eps = 1e-12;
  double initializer_range = 0.02;
  std::optional<int64_t> pad_token_id = 0;
  bool tie_word_embeddings = true;

  /// `id2label`, in the order of the ids.
  std::vector<std::string> labels;
  /// The first of `architectures`, and `problem_type`: what the saved head is for. May be empty.
  std::string architecture;
  std::string problem_type;

  /// How texts were fed to the model in fine-tuning, so that they can be fed the same way later.
  /// These are ours, and are stored under the key "tapegrad".
  std::vector<std::string> text_columns;
  std::optional<int64_t> max_seq_length;
  /// Whether `labels` were found in a training file and sorted.
  bool labels_from_data = false;
  /// Whether some of the training questions had no answer.
  bool may_have_no_answer = false;
  /// Whether the tokenizer passed require_whole_vocabulary then.
  bool tokenizer_was_checked = false;

  /// The file's other keys, as a JSON object. They are written back as they were.
  std::string other_keys = "{}";

  /// Reads `folder`/config.json. Another model type, or a setting that would change the
  /// computation in a way that is not implemented, is refused.
  static BertConfig load(const std::filesystem::path& folder);
  /// The same for the text of such a file. Errors name `source`.
  static BertConfig parse(const std::string& json, const std::filesystem::path& source);
  std::string to_json() const;

  /// The position of a text's first token, and so the most tokens that it can have.
  int64_t first_position() const;
  int64_t max_length() const { return max_position_embeddings - first_position(); }

  /// Throws if a tokenizer of that many tokens leaves too much of the word table unused.
  void require_whole_vocabulary(int64_t tokens, const std::filesystem::path& folder) const;

  /// Sets every dropout probability.
  void set_dropout(double probability);
};

}  // namespace tapegrad::models
