#pragma once

#include "tapegrad/train/finetune.h"
#include "tasks/text_task.h"

namespace tapegrad::train {

struct LoadedTask {
  std::unique_ptr<TextTask> task;
  /// See Task::choices.
  Settings choices;
};

/// The pretrained model, with a head for the task and a config that remembers how it is fed. A run
/// that is resumed passes its `earlier` choices.
LoadedTask load_task(TaskKind kind, const FinetuneOptions& options, const Examples& training,
                     const Settings& earlier, const Callbacks& callbacks);

}  // namespace tapegrad::train
