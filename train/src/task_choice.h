#pragma once

#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

/// The task that the options name, if they do. A task_name may also set the label column.
const tasks::TaskDefinition* named_task(FinetuneOptions& options);

/// The task that a `local` model was fine-tuned for here, or that the data is evidently for, or the
/// first of the catalogue.
const tasks::TaskDefinition& likely_task(const FinetuneOptions& options,
                                         const std::optional<models::ModelFolder>& local,
                                         const DataSource& training, const models::Notify& notify);

}  // namespace tapegrad::train
