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
};

}  // namespace tapegrad::train
