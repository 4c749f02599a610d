#pragma once

#include "flags.h"

namespace bert_finetune {

/// Gives each rank its own files for the instruments: trace.json on rank 0, trace.rank1.json on
/// rank 1.
void name_outputs_by_rank(Flags& flags);

/// Names the file for the predictions that follow training, if the user has not.
void name_predictions(Flags& flags);

/// Throws if the command would write over anything that it reads, or write one file twice.
void guard_outputs(const Flags& flags);

}  // namespace bert_finetune
