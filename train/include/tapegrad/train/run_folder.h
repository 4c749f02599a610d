#pragma once

#include <functional>
#include <optional>

#include "tapegrad/io/checkpoint_file.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/folder_lock.h"
#include "tapegrad/train/group.h"
#include "tapegrad/train/task.h"

namespace tapegrad::train {

struct OutputOptions {
  std::filesystem::path output_dir;
  bool overwrite_output_dir = false;
  /// An empty path means the newest checkpoint in `output_dir`.
  std::optional<std::filesystem::path> resume_from_checkpoint;
  int64_t save_total_limit = 2;

  /// Where predictions go that are made after training. Throws if that would replace a file
  /// unasked.
  std::filesystem::path predictions_file() const;

  OptionTable table() {
    const OptionTable options{
        {"overwrite_output_dir", &overwrite_output_dir, "Replace the results of an earlier run"},
        {"resume_from_checkpoint", &resume_from_checkpoint,
         "Resume from this checkpoint, or without a value from the newest"},
        {"save_total_limit", &save_total_limit, "Checkpoints to keep; 0 keeps all", kNonNegative}};
    return section("Output", options);
  }
};

struct SavedRun {
  std::filesystem::path path;
  io::CheckpointFile checkpoint;
};

/// The folder of a training run: its lock, its checkpoints and its log. Rank 0 keeps it for the
/// whole group. The others make the same calls, but touch no file.
class RunFolder {
 public:
  /// Whether a run may write or remove a file of this name.
  static bool reserves(const std::string& name);

  /// Locks the folder, and refuses it if it holds results that the run would replace unasked.
  /// Nothing in it changes before begin().
  explicit RunFolder(OutputOptions options, Group group = {});
  /// If the run wrote no checkpoint, restores the files that begin() set aside.
  ~RunFolder();
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  const std::filesystem::path& path() const { return options_.output_dir; }
  const Group& group() const { return group_; }

  /// The checkpoint to start from, if any. When the newest was asked for, damaged ones are passed
  /// over, and `notify` is told.
  std::optional<SavedRun> open_checkpoint(const std::function<void(const std::string&)>& notify);
  /// Reads the same checkpoint, but keeps it for open_checkpoint.
  const std::optional<SavedRun>& peek_at_checkpoint(
      const std::function<void(const std::string&)>& notify);

  /// Readies the folder for the steps after `step`. The log is cut back to there, and checkpoints
  /// that do not lead there are set aside, so that they are never taken for this run's.
  void begin(int64_t step);

  /// Appends a line to metrics.jsonl, unless the run that this one resumes ended with the same.
  void log(int64_t step, const Metrics& metrics) const;

  /// The lines of metrics.jsonl, each with its "step". Only rank 0 may call it.
  std::vector<Metrics> read_log() const;

  /// Only once the new checkpoint is whole are others removed: those past the limit, and those that
  /// were set aside.
  void save_checkpoint(int64_t step, const io::CheckpointFile& checkpoint);

  /// Saves a checkpoint that is later confirmed, which prunes the others, or withdrawn.
  void save_provisionally(int64_t step, const io::CheckpointFile& checkpoint);
  void confirm_checkpoint();
  void withdraw_checkpoint();
  /// For a failing run; it does not wait for other ranks. Confirms the provisional
  /// checkpoint, or else saves what `capture` gives.
  void salvage(int64_t step, const std::function<io::CheckpointFile()>& capture);

  void remove_checkpoint(int64_t step);

  /// Unlocks the folder, as the destructor does, but reports a failure.
  void unlock();

 private:
  void claim();
  std::optional<SavedRun> read_checkpoint(const std::function<void(const std::string&)>& notify);
  void clear_way_for(int64_t step);
  void write_checkpoint(int64_t step, const io::CheckpointFile& checkpoint);
  std::map<int64_t, std::filesystem::path> checkpoints() const;
  void require_no_results() const;
  void prune();

  OutputOptions options_;
  Group group_;
  std::optional<io::FolderLock> lock_;
  bool continues_own_run_ = false;
  std::optional<SavedRun> peeked_;
  std::filesystem::path provisional_;
  Metrics last_inherited_line_;
  std::vector<std::filesystem::path> damaged_;
  std::vector<std::filesystem::path> set_aside_;
};

}  // namespace tapegrad::train
