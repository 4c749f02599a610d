#include "tasks/catalogue.h"

#include <fmt/format.h>

#include <array>

#include "tapegrad/core/require.h"
#include "tapegrad/models/bert_classifier.h"
#include "tapegrad/models/bert_token_heads.h"

namespace tapegrad::train {
namespace {

using Classifier = models::BertForSequenceClassification;
using Tagger = models::BertForTokenClassification;

// In the order of TaskKind.
constexpr auto kTasks = std::to_array<TaskDefinition>({
    {"classification", make_classification, Classifier::kSingleLabel, "text-classification", true},
    {"multi_label", make_multi_label, Classifier::kMultiLabel, "text-classification", true},
    {"regression", make_regression, Classifier::kRegression, "text-classification", false},
    {"token_classification", make_token_classification, "", "token-classification", true},
    {"question_answering", make_question_answering, "", "question-answering", false, 384},
    {"masked_lm", make_masked_lm, "", "fill-mask", false},
});

TaskKind task_of_classifier(const models::BertConfig& config) {
  const std::string type = Classifier::problem_type_of(config);
  if (type == Classifier::kMultiLabel) return TaskKind::kMultiLabel;
  return type == Classifier::kRegression ? TaskKind::kRegression : TaskKind::kClassification;
}

}  // namespace

const TaskDefinition& definition_of(TaskKind kind) { return kTasks.at(static_cast<size_t>(kind)); }

std::string_view to_string(TaskKind kind) { return definition_of(kind).name; }

TaskKind parse_task(std::string_view name) {
  std::vector<std::string_view> names;
  for (const TaskDefinition& task : kTasks) {
    if (name == names.emplace_back(task.name)) return static_cast<TaskKind>(names.size() - 1);
  }
  fail("the task is {:?}, but must be one of {}", name, fmt::join(names, ", "));
}

void TaskOptions::require_for(TaskKind task) const {
  const auto check = [&](const char* name, bool is_set, bool is_used) {
    require(!is_set || is_used, "{} is not a setting of the task {}", name, to_string(task));
  };
  const TaskOptions usual;
  const bool is_questions = task == TaskKind::kQuestionAnswering;
  const bool is_masked_lm = task == TaskKind::kMaskedLm;
  check("doc_stride", doc_stride.has_value(),
        is_questions || is_masked_lm || task == TaskKind::kTokenClassification);
  check("max_answer_length", max_answer_length != usual.max_answer_length, is_questions);
  check("mlm_probability", mlm_probability != usual.mlm_probability, is_masked_lm);
  check("handle_impossible_answer", handle_impossible_answer.has_value(), is_questions);
  check("null_score_diff_threshold", null_score_diff_threshold != 0, is_questions);
}

std::optional<TaskKind> declared_task(const models::BertConfig& config) {
  const std::string& name = config.architecture;
  if (name.ends_with(Classifier::kKind)) return task_of_classifier(config);
  if (name.ends_with(Tagger::kKind)) return TaskKind::kTokenClassification;
  if (name.ends_with(models::BertForQuestionAnswering::kKind)) return TaskKind::kQuestionAnswering;
  return std::nullopt;
}

std::optional<SavedHead> saved_head(const models::BertConfig& config,
                                    const models::BertWeights& weights) {
  if (Classifier::has_saved_head(config, weights)) {
    models::BertConfig labelled = config;
    labelled.labels = Classifier::saved_labels(config, weights);
    return SavedHead{task_of_classifier(labelled), labelled.labels};
  }
  if (Tagger::has_saved_head(config, weights)) {
    return SavedHead{TaskKind::kTokenClassification, Tagger::saved_labels(config, weights)};
  }
  if (models::BertForQuestionAnswering::has_saved_head(config, weights)) {
    return SavedHead{TaskKind::kQuestionAnswering};
  }
  if (models::BertForMaskedLM::has_saved_head(config, weights))
    return SavedHead{TaskKind::kMaskedLm};
  return std::nullopt;
}

}  // namespace tapegrad::train
