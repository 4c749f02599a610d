#pragma once

#include "tapegrad/train/run_folder.h"
#include "tasks/text_task.h"

namespace tapegrad::train {

/// Saves a task's model and tokenizer in the output folder, all together or not at all.
void export_model(const TextTask& task, const OutputOptions& options);

/// Throws if that would replace or remove a file which tapegrad did not write, unless asked to.
void require_lossless_export(const TextTask& task, const OutputOptions& options);

}  // namespace tapegrad::train
