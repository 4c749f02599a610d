#pragma once

#include "tasks/text_task.h"

namespace tapegrad::train {

// Each is in the file of its name.
std::unique_ptr<TextTask> make_classification(TaskParts parts);
std::unique_ptr<TextTask> make_multi_label(TaskParts parts);
std::unique_ptr<TextTask> make_regression(TaskParts parts);
std::unique_ptr<TextTask> make_token_classification(TaskParts parts);
std::unique_ptr<TextTask> make_question_answering(TaskParts parts);
std::unique_ptr<TextTask> make_masked_lm(TaskParts parts);

struct TaskDefinition {
  std::string_view name;
  std::unique_ptr<TextTask> (*make)(TaskParts parts);
  /// What config.json and a model card call it.
  const char* problem_type;
  const char* pipeline_tag;
  /// Whether its labels are classes.
  bool has_classes;
  /// In tokens, for training.
  int64_t usual_length = 512;
};

const TaskDefinition& definition_of(TaskKind kind);

/// The task that a config was saved for, going by its architecture alone.
std::optional<TaskKind> declared_task(const models::BertConfig& config);

struct SavedHead {
  TaskKind task;
  std::vector<std::string> labels;
};
std::optional<SavedHead> saved_head(const models::BertConfig& config,
                                    const models::BertWeights& weights);

}  // namespace tapegrad::train
