#include "task_choice.h"

#include "tapegrad/core/require.h"

namespace tapegrad::train {
namespace {

const tasks::TaskDefinition& task_for(data::Target target) {
  return *std::ranges::find(tasks::catalogue(), target,
                            [](const tasks::TaskDefinition& task) { return task.schema.target; });
}

data::Target target_of_data_set(const std::string& name) {
  if (name == "ner" || name == "pos" || name == "chunk") return data::Target::kTags;
  return name == "stsb" ? data::Target::kScore : data::Target::kClass;
}

}  // namespace

const tasks::TaskDefinition* named_task(FinetuneOptions& options) {
  const ScriptOptions& script = options.script;
  std::set<const tasks::TaskDefinition*> named;
  if (options.task) named.insert(&tasks::task_named(*options.task));
  if (script.task_name) named.insert(&task_for(target_of_data_set(*script.task_name)));
  if (script.do_regression) named.insert(&task_for(data::Target::kScore));
  require(named.size() <= 1, "{}, {} and {} name different tasks", "task"_option,
          "task_name"_option, "do_regression"_option);

  std::string& column = options.columns.label_column_name;
  if (column.empty() && (script.task_name == "pos" || script.task_name == "chunk"))
    column = *script.task_name + "_tags";
  return named.empty() ? nullptr : *named.begin();
}

const tasks::TaskDefinition& likely_task(const FinetuneOptions& options,
                                         const std::optional<models::ModelFolder>& local,
                                         const DataSource& training, const models::Notify& notify) {
  const auto head = local ? local->saved_head() : std::nullopt;
  if (head && !local->config.finetuning.text_columns.empty()) {
    const tasks::TaskDefinition& task = tasks::task_of(*head, local->config);
    // A masked LM or an embedding model is often trained only as a base for another task.
    if (task.pretraining_note.empty() && task.instead_of_predicting.empty()) return task;
  }
  const auto* file = std::get_if<io::DataFile>(&training);
  const std::optional<data::Target> target =
      file != nullptr ? evident_target(*file, options.columns) : std::nullopt;
  // Lines of text may hold labels in a form that we do not know, unless the command is
  // run_mlm.py's.
  if (!target || (target == data::Target::kNone && !options.script.do_train))
    return tasks::catalogue().front();
  const tasks::TaskDefinition& task = task_for(*target);
  if (notify)
    notify(fmt::format("Going by {}, the task is {}; {} chooses another", file->name(), task.name,
                       "task"_option));
  return task;
}

}  // namespace tapegrad::train
