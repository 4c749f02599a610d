#include "tapegrad/tasks/catalogue.h"

#include <algorithm>
#include <array>

#include "tapegrad/core/require.h"

namespace tapegrad::tasks {

// Each is in the file of its name.
TaskDefinition classification();
TaskDefinition multi_label();
TaskDefinition regression();
TaskDefinition token_classification();
TaskDefinition question_answering();
TaskDefinition masked_lm();

std::span<const TaskDefinition> catalogue() {
  static const std::array all{classification(),       multi_label(),        regression(),
                              token_classification(), question_answering(), masked_lm()};
  return all;
}

Choices task_names() {
  Choices names;
  for (const TaskDefinition& task : catalogue()) names.push_back(task.name);
  return names;
}

const TaskDefinition& task_named(std::string_view name) {
  const auto task = std::ranges::find(catalogue(), name, &TaskDefinition::name);
  require(task != catalogue().end(), "there is no task {}", name);
  return *task;
}

const TaskDefinition& task_of(const models::SavedHead& head, models::ModelConfig config) {
  config.labels = head.labels;
  return *std::ranges::max_element(catalogue(), {}, [&](const TaskDefinition& task) {
    return std::tuple(task.head == head.kind,
                      config.finetuning.task_flags.count(std::string(task.name)),
                      task.problem_type == config.effective_problem_type());
  });
}

bool TaskDefinition::uses(std::string_view option) const {
  return std::ranges::count(options, option) > 0;
}

void TaskDefinition::check(TaskOptions chosen) const {
  TaskOptions unset;
  const OptionTable table = chosen.table();
  const OptionTable defaults = unset.table();
  validate(table);
  for (size_t i = 0; i < table.size(); ++i) {
    require(uses(table[i].name) || table[i].value() == defaults[i].value(),
            "{} is not a setting of the task {}", OptionName{table[i].name}, name);
  }
}

}  // namespace tapegrad::tasks
