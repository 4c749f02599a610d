#pragma once

#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

/// What the training loop keeps in a checkpoint, besides the model, optimizer and random state.
struct RunState {
  RunState() = default;
  RunState(Task& task, const TrainingOptions& options, int64_t total_steps, int ranks);

  /// Of any version so far. Throws if the training loop did not write the checkpoint.
  static RunState read(const SavedRun& saved);
  void add_to(io::CheckpointFile& checkpoint) const;

  /// Takes the position from a saved state. A change to the `identity` is an error, since the
  /// position would mean something else; the other changes are returned as messages.
  std::vector<std::string> resume(RunState saved, const std::filesystem::path& source);

  int64_t step = 0;
  /// The next row is at position `next_row` in the order of epoch `epoch`.
  int64_t epoch = 0;
  int64_t next_row = 0;
  /// The losses since the last line of the log.
  double unlogged_loss = 0;
  int64_t unlogged_steps = 0;
  Metrics last_logged;
  /// Whether `last_logged` is this step's line, which is not yet validated or written.
  bool awaits_validation = false;

  /// Settings that must not change on resuming, and settings whose change is only reported.
  Settings identity;
  Settings tuning;
  Settings choices;
  /// See RecordedOptions. They are not stored.
  Settings defaults;
};

/// With the names that messages use.
Settings with_phrases(const Settings& settings);

/// Brings the settings of version 1, which had phrases for keys, to those of today.
void migrate_from_version_1(RunState& state);

}  // namespace tapegrad::train
