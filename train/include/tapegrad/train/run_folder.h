#pragma once

#include <optional>

#include "tapegrad/io/files.h"
#include "tapegrad/train/task.h"

namespace tapegrad::train {

struct OutputOptions {
  std::filesystem::path output_dir;
  /// Allows a run to replace the results of an earlier one.
  bool overwrite_output_dir = false;
  /// An empty path means the newest checkpoint in `output_dir`.
  std::optional<std::filesystem::path> resume_from_checkpoint;
  /// How many checkpoints to keep; 0 for all.
  int64_t save_total_limit = 2;
};

/// The folder of a training run: its lock, its checkpoints and its log.
class RunFolder {
 public:
  /// Locks the folder, and refuses it if it holds results that the run would replace unasked.
  /// Nothing in it changes before begin().
  explicit RunFolder(OutputOptions options);

  const std::filesystem::path& path() const { return options_.output_dir; }
  /// The checkpoint to start from, if any.
  const std::optional<std::filesystem::path>& resume_from() const { return resume_from_; }

  /// Readies the folder for the steps after `step`, and cuts the log back to there.
  void begin(int64_t step);

  /// Appends a line to metrics.jsonl.
  void log(int64_t step, const Metrics& figures) const;

  std::filesystem::path checkpoint_path(int64_t step) const;
  /// Call it once the checkpoint of `step` is whole. Only then are checkpoints removed: those past
  /// the limit, and those of a run that this one replaces.
  void prune(int64_t step);

 private:
  std::map<int64_t, std::filesystem::path> checkpoints() const;

  OutputOptions options_;
  io::FolderLock lock_;
  std::optional<std::filesystem::path> resume_from_;
  bool continues_own_run_ = false;
  std::map<int64_t, std::filesystem::path> superseded_;
};

}  // namespace tapegrad::train
