#pragma once

#include <functional>

#include "tapegrad/tasks/messages.h"
#include "tapegrad/train/run_folder.h"
#include "tapegrad/train/task.h"
#include "tapegrad/train/training_options.h"

namespace tapegrad::train {

struct StepReport {
  int64_t step;  ///< From 1.
  int64_t total_steps;
  double epoch;
  double loss;
  double learning_rate;
  double grad_norm;  ///< Before clipping.
  int64_t tokens;
  double seconds;
  /// What went to metrics.jsonl, if this step was logged. Its "loss" is the mean since the last
  /// line, and a validation adds its metrics, such as "eval_accuracy".
  Metrics logged;
};

/// How a caller watches a run and stops it. Any of these may be empty. Among several ranks, only
/// rank 0 is notified, and any rank can stop them all.
struct Callbacks {
  std::function<void(const std::string& message)> notify;
  std::function<void(std::string_view file, int64_t done, int64_t total)> on_download;
  /// Before the first step, once everything has been checked.
  std::function<void()> on_start;
  /// For each step. A GPU is waited for only to log or save, so its steps are reported together
  /// then.
  std::function<void(const StepReport&)> on_step;
  /// Called after each step. If it returns true, the run writes a checkpoint and returns.
  std::function<bool()> should_stop;
  /// Gets the number of texts that were truncated, if any were.
  std::function<void(const std::string& message)> warn;
  /// Once any checkpoint has been accepted, and before the folder changes. It throws to refuse the
  /// run.
  std::function<void()> on_checked;

  tasks::Messages messages() const { return {notify, on_download, warn}; }
};

struct TrainingResult {
  int64_t steps = 0;
  /// False if the run was stopped. Only a finished run saves the model.
  bool finished = false;
  /// The last line of the log, or the line of `best_step`.
  Metrics metrics;
  /// With load_best_model_at_end, the step whose weights were saved.
  std::optional<int64_t> best_step;
  /// The precision of the training steps.
  Precision precision = Precision::kFloat32;
};

/// Trains the task's model, with the ranks of `folder`'s group, and saves it there. A run that is
/// resumed from a checkpoint ends with the same bits as one that was left alone. A loss or gradient
/// that is not finite is an Error that gives the step, and is never saved. On the CPU it is not
/// applied to the model either.
TrainingResult train(Task& task, const TrainingOptions& options, RunFolder& folder,
                     const Callbacks& callbacks = {});

}  // namespace tapegrad::train
