#pragma once

#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

/// What the training loop keeps in a checkpoint, besides the model, optimizer and random state.
struct RunState {
  using Settings = std::map<std::string, std::string>;

  RunState(Task& task, const TrainingOptions& options, int64_t total_steps, int ranks);

  std::string to_json() const;

  /// Takes the position from a saved state. A change to the `identity` is an error, since the
  /// position would mean something else; the other changes are returned as messages.
  std::vector<std::string> resume(const std::string& json, const std::filesystem::path& source);

  int64_t step = 0;
  /// The next row is at position `next_row` in the order of epoch `epoch`.
  int64_t epoch = 0;
  int64_t next_row = 0;
  /// The losses since the last line of the log.
  double unlogged_loss = 0;
  int64_t unlogged_steps = 0;
  Metrics last_logged;

  Settings identity;
  Settings tuning;
};

}  // namespace tapegrad::train
