#pragma once

#include "console.h"
#include "tapegrad/train/trainer.h"

namespace bert_finetune {

/// Callbacks that print messages, downloads and steps: as a bar on a terminal, and as plain lines
/// anywhere else. They must not outlive the console.
tapegrad::train::Callbacks progress_on(console::Console& console);

}  // namespace bert_finetune
