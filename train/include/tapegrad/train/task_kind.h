#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tapegrad::train {

enum class TaskKind {
  kClassification,
  kMultiLabel,
  kRegression,
  kTokenClassification,
  kQuestionAnswering,
  kMaskedLm,
};

/// Such as "multi_label".
std::string_view to_string(TaskKind kind);
TaskKind parse_task(std::string_view name);

/// The settings that only some tasks have.
struct TaskOptions {
  /// The tokens that one window over a long text shares with the next: by default 128, or half a
  /// window if that is less.
  std::optional<int64_t> doc_stride;
  /// In tokens.
  int64_t max_answer_length = 30;
  /// The share of tokens that a masked LM has to guess.
  double mlm_probability = 0.15;
  /// Whether a question may get the empty answer. By default, as the model's folder says.
  std::optional<bool> handle_impossible_answer;
  /// By how much the logits for no answer must then beat those of the best one.
  double null_score_diff_threshold = 0;

  /// Throws if one is set that `task` has no use for.
  void require_for(TaskKind task) const;
};

}  // namespace tapegrad::train
