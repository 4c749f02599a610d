#pragma once

#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

struct LoadedTask {
  const tasks::TaskDefinition& definition;
  std::unique_ptr<tasks::TextTask> task;
  /// See Task::choices.
  Settings choices;
};

/// The pretrained model, with a head for the task and a config that records how it is fine-tuned.
/// `in_data` are the distinct labels of `training`. A resumed run passes its `earlier` choices.
LoadedTask load_task(const tasks::TaskDefinition& definition, models::ModelFolder folder,
                     const FinetuneOptions& options, const data::Examples& training,
                     const std::vector<std::string>& in_data, const Settings& earlier,
                     const models::Notify& notify);

}  // namespace tapegrad::train
