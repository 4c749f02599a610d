#pragma once

#include <fstream>
#include <optional>

#include "console.h"
#include "flags.h"
#include "tapegrad/core/memory_log.h"
#include "tapegrad/core/profile.h"

namespace bert_finetune {

/// What --profile and --memory_log ask for. Without those flags it does nothing.
class Instruments {
 public:
  /// Opens both files, so that a wrong path shows before any work is done.
  Instruments(const Flags& flags, console::Console& console);

  void start_profile();
  /// Makes `callbacks` profile --profile_steps steps. The first step is left out where there are
  /// others, as it alone faults in the memory and creates the optimizer's state.
  void profile_steps(tapegrad::train::Callbacks& callbacks);

  /// Completes the files, and prints the profile's tables.
  void finish();

 private:
  void finish_profile();

  console::Console& console_;
  int64_t wanted_steps_;
  int64_t steps_seen_ = 0;
  std::optional<std::string> trace_path_;
  std::ofstream trace_;
  std::optional<tapegrad::Profile> profile_;
  std::optional<tapegrad::MemoryLog> memory_log_;
};

}  // namespace bert_finetune
