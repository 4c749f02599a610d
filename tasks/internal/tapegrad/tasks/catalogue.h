#pragma once

#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

/// All that code outside a task's file knows of it.
struct TaskDefinition {
  std::string_view name;
  std::unique_ptr<TextTask> (*make)(TaskParts parts);
  data::Schema schema;
  models::HeadKind head;
  /// What config.json and a model card call it.
  std::string_view problem_type;
  std::string_view pipeline_tag;
  /// The names of the TaskOptions that it uses.
  std::vector<std::string_view> options;
  /// Set by a task whose models work best at one length, whatever another task trained them with.
  std::optional<int64_t> preferred_length;
  /// Set by a task that only prepares a model for others. Further training does not default to it,
  /// and evaluation shows this note.
  std::string_view pretraining_note;
  /// If set, it adjusts the config and the companion files before training.
  void (*configure)(models::ModelFolder& folder, const TaskOptions& options,
                    const Examples& training) = nullptr;
  /// The values that it takes for the option `loss`.
  Choices losses;
  bool takes_teacher = false;
  /// Set by a task whose models give no predictions. It says what to do instead.
  std::string_view instead_of_predicting;
  /// The one that its folders are for, in a model card.
  std::string_view library = "transformers";

  /// How it departs from the usual recipe.
  struct Defaults {
    /// On the learning rate, if the model has learned the task before.
    double rate_factor = 1;
    /// For a loss that needs many rows in a step.
    std::optional<int64_t> step_rows;
    /// Whether the model is also scored before training, if it has no new weights.
    bool scores_before = false;
  } defaults;

  bool uses(std::string_view option) const;
  /// Throws if an option is out of range, or is set though the task does not use it.
  void check(TaskOptions chosen) const;
};

template <class Task>
std::unique_ptr<TextTask> make_task(TaskParts parts) {
  return std::make_unique<Task>(std::move(parts));
}

/// The first is the default.
std::span<const TaskDefinition> catalogue();

/// `name` is one of task_names().
const TaskDefinition& task_named(std::string_view name);
/// The task that a saved head was trained for: the one that the config flags, or else the first
/// with that kind of head and problem type.
const TaskDefinition& task_of(const models::SavedHead& head, models::ModelConfig config);

struct TrainedTask {
  const TaskDefinition& definition;
  std::unique_ptr<TextTask> task;
};

/// A model with the head that it was saved with, which decides the task.
/// Messages call it `name`.
TrainedTask load_trained(models::ModelFolder folder, const std::string& name,
                         std::optional<int64_t> max_length, TaskSettings settings,
                         const models::Notify& notify);

}  // namespace tapegrad::tasks
