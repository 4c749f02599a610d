// Version 1 of the training loop's state, as commit fba4080 and release 0.1.0 wrote it. Every
// string here is part of that format.

#include <array>
#include <regex>

#include "run_state.h"

namespace tapegrad::train {
namespace {

void move_key(Settings& from, const std::string& old_key, Settings& to, const std::string& key) {
  if (auto entry = from.extract(old_key)) to[key] = entry.mapped();
}

/// Replaces a sentence by a key for each group of its `pattern`. One that does not match stays, and
/// is then reported as a difference.
void split_key(Settings& settings, const std::string& old_key, const char* pattern,
               std::initializer_list<const char*> keys) {
  const std::string sentence = settings.contains(old_key) ? settings[old_key] : "";
  std::smatch groups;
  constexpr size_t kLongest = 1000;
  if (sentence.size() > kLongest || !std::regex_match(sentence, groups, std::regex(pattern)))
    return;
  settings.erase(old_key);
  for (size_t group = 0; const char* key : keys) settings[key] = groups[++group];
}

void migrate_finetuning(RunState& state) {
  Settings& identity = state.identity;
  // Release 0.1.0 had one task, and did not record it.
  identity.try_emplace("the kind of model",
                       "BertForSequenceClassification single_label_classification");
  move_key(identity, "the tokenized training data", identity, "training_data");
  move_key(identity, "the list of labels", identity, "labels");
  split_key(identity, "the kind of model", R"((\w+) (\w*))", {"architecture", "problem_type"});
  split_key(identity, "the architecture",
            R"((\d+) heads, activation (\d), epsilon (\S+) and padding id (\S+))",
            {"num_attention_heads", "hidden_act", "layer_norm_eps", "pad_token_id"});
  split_key(identity, "dropout", R"((\S+), (\S+) and (\S+))",
            {"hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"});
  constexpr std::array kActivations{"linear", "relu", "gelu", "gelu_new", "tanh"};
  for (size_t number = 0; number < kActivations.size(); ++number) {
    if (identity["hidden_act"] == std::to_string(number))
      identity["hidden_act"] = kActivations[number];
  }
  if (!identity["architecture"].ends_with("ForMaskedLM")) identity.erase("mlm_probability");

  // The default length was 128, and ignore_mismatched_sizes always started a new head.
  const bool is_questions = identity["architecture"].ends_with("ForQuestionAnswering");
  state.choices = {{"usual_length", is_questions ? "384" : "128"}, {"head", "new"}};
}

}  // namespace

void migrate_from_version_1(RunState& state) {
  for (const auto& [phrase, key] : Settings{{"the precision", "precision"},
                                            {"the arithmetic", "arithmetic"},
                                            {"the validation data", "validation_data"},
                                            {"the best model's metric", "metric_for_best_model"},
                                            {"the number of ranks", "ranks"},
                                            {"the number of steps", "total_steps"}}) {
    move_key(state.tuning, phrase, state.tuning, key);
  }
  for (const char* key : {"per_device_train_batch_size", "gradient_accumulation_steps"}) {
    move_key(state.identity, key, state.tuning, key);
  }
  // A task of the user's own has keys of its own.
  if (state.identity.contains("the tokenized training data")) migrate_finetuning(state);
}

}  // namespace tapegrad::train
