#pragma once

#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

/// The key of Teacher::precision among a run's choices.
constexpr const char* kTeacherPrecision = "teacher_precision";

struct Teacher {
  /// The one that the options name, if they do. A resumed run passes its `earlier` choices.
  static std::optional<Teacher> load(const FinetuneOptions& options,
                                     const tasks::TaskDefinition& student, const Settings& earlier,
                                     const tasks::Messages& messages);

  std::unique_ptr<tasks::TextTask> task;
  /// That of the student's forward pass.
  Precision precision;
};

/// The rows of `options.unlabeled_file`, in the form of the `training` rows.
data::Examples read_unlabelled(const FinetuneOptions& options, const data::Schema& schema,
                               const data::Examples& training);

/// A student's classes are its teacher's, in their order. Throws if the data has others.
data::Classes classes_from(const tasks::TextTask& teacher, const data::Examples& training,
                           const std::vector<std::string>& named);

/// Throws if the teacher was trained on pairs and the rows are single texts, or the other way.
void require_same_form(const tasks::TextTask& teacher, const data::Examples& training);

}  // namespace tapegrad::train
