#pragma once

#include <chrono>

#include "run_plan.h"
#include "tapegrad/train/data_parallel.h"

namespace tapegrad::train {

/// Throws NotFiniteError, which says that `subject`, such as "the loss is", is not finite.
void require_finite(bool finite, int64_t step, std::string_view subject);

/// Takes a run's optimizer steps, with the other ranks, and without waiting for a GPU.
class Stepper {
 public:
  Stepper(Task& task, const TrainingOptions& options, Group group);

  optim::Optimizer& optimizer() const { return *optimizer_; }

  /// Trains on the next rows of `plan`, and moves `state` on.
  void take_step(RunPlan& plan, RunState& state);
  /// Whether read_steps would not have to wait.
  bool steps_are_cheap_to_read() const;
  /// Waits for the steps since the last call. Throws if a loss or a gradient was not finite.
  std::vector<StepReport> read_steps();

 private:
  /// A step whose metrics may still be on a GPU.
  struct UnreadStep {
    StepReport report;
    Tensor loss;
    Tensor grad_norm;

    StepReport read() const;
  };

  std::vector<int64_t> share_of(Rows rows) const;
  Tensor accumulate_gradients(Rows rows);

  Task& task_;
  const TrainingOptions& options_;
  Group group_;
  std::vector<Variable> parameters_;
  std::unique_ptr<optim::Optimizer> optimizer_;
  DataParallel replicas_;
  std::vector<UnreadStep> unread_;
  std::chrono::steady_clock::time_point unread_since_;
};

}  // namespace tapegrad::train
