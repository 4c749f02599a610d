#pragma once

#include "tapegrad/tasks/text_task.h"
#include "tapegrad/train/run_folder.h"

namespace tapegrad::train {

/// Saves a task's model and tokenizer in the output folder, all together or not at all.
void export_model(const tasks::TextTask& task, const OutputOptions& options);

/// Throws if that would replace or remove a file which tapegrad did not write, unless asked to.
void require_lossless_export(const tasks::TextTask& task, const OutputOptions& options);

}  // namespace tapegrad::train
