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
TaskDefinition embedding();
TaskDefinition reranking();

std::span<const TaskDefinition> catalogue() {
  static const std::array all{
      classification(),     multi_label(), regression(), token_classification(),
      question_answering(), masked_lm(),   embedding(),  reranking()};
  return all;
}

Choices task_names() {
  Choices names;
  for (const TaskDefinition& task : catalogue()) names.push_back(task.name);
  return names;
}

Choices loss_names() {
  Choices names;
  for (const TaskDefinition& task : catalogue())
    names.insert(names.end(), task.losses.begin(), task.losses.end());
  return names;
}

const TaskDefinition& task_named(std::string_view name) {
  const auto task = std::ranges::find(catalogue(), name, &TaskDefinition::name);
  require(task != catalogue().end(), "there is no task {}", name);
  return *task;
}

const TaskDefinition& task_of(const models::SavedHead& head, models::ModelConfig config) {
  using enum models::HeadKind;
  const models::HeadKind kind = head.kind == kScoreModules ? kSequenceClassification : head.kind;
  config.labels = head.labels;
  return *std::ranges::max_element(catalogue(), {}, [&](const TaskDefinition& task) {
    // A program may have given a reranker a head with classes, and left its flag.
    const bool fits_labels = task.schema.has_classes() || head.labels.size() <= 1;
    return std::tuple(task.head == kind,
                      fits_labels && config.finetuning.task_flags.contains(std::string(task.name)),
                      task.problem_type == config.effective_problem_type());
  });
}

bool TaskDefinition::uses(std::string_view option) const {
  return std::ranges::count(options, option) > 0;
}

void TaskDefinition::check(TaskOptions chosen) const {
  TaskOptions unset;
  const OptionTable table = chosen.table();
  const OptionTable usual = unset.table();
  validate(table);
  for (size_t i = 0; i < table.size(); ++i) {
    require(uses(table[i].name) || table[i].value() == usual[i].value(),
            "{} is not a setting of the task {}", OptionName{table[i].name}, name);
  }

  const LossOptions& asked = chosen.losses;
  require(!asked.loss || std::ranges::count(losses, *asked.loss) > 0,
          "{} {} is not for the task {}", "loss"_option, asked.loss.value_or(""), name);
  require(takes_teacher || !asked.teacher_model_name_or_path, "{} is not for the task {}",
          "teacher_model_name_or_path"_option, name);
  for (const Option& option : chosen.losses.table()) {
    require(asked.teacher_model_name_or_path || !option.name.starts_with("distillation") ||
                option.value() == "none",
            "{} needs a {}", OptionName{option.name}, "teacher_model_name_or_path"_option);
  }
}

TrainedTask load_trained(models::ModelFolder folder, const std::string& name,
                         std::optional<int64_t> max_length, TaskSettings settings,
                         const models::Notify& notify) {
  const std::optional<models::SavedHead> head = folder.saved_head();
  if (!head) fail("{} has no head for any task; fine-tune it first", name);
  const TaskDefinition& definition = task_of(*head, folder.config);
  definition.check(settings.options);
  folder.config.labels = head->labels;

  folder.read_sentence_files(head->kind);
  std::optional<int64_t>& length = folder.config.finetuning.max_seq_length;
  if (!length && definition.preferred_length)
    length = std::min(*definition.preferred_length, folder.config.spec().max_length);
  const Preprocessor preprocessor(folder, max_length);
  auto model = models::EncoderModel::load(std::move(folder), head->kind,
                                          models::EncoderModel::HeadWeights::kSaved, notify);
  return {definition, definition.make({std::move(model), preprocessor, std::move(settings)})};
}

}  // namespace tapegrad::tasks
