#pragma once

#include "run_state.h"
#include "tapegrad/optim/optimizer.h"

namespace tapegrad::train {

/// What follows from a run's completed options: which rows make up each step, how many steps there
/// are, and their learning rates.
class RunPlan {
 public:
  RunPlan(const TrainingOptions& options, int64_t rows, int ranks);

  /// A run that resumes with steps of another size still ends after the same epochs, and its
  /// learning rate goes on from where it was. Only its number of steps changes.
  void resume_at(const RunState& state);

  int64_t total_steps() const { return planned_steps_ - shift_; }
  optim::Schedule schedule() const;

  /// The rows of the next step, for all ranks. An epoch's last step takes what is left.
  Rows take_rows(RunState& state);

 private:
  const TrainingOptions& options_;
  int64_t rows_;
  int64_t step_rows_;
  int64_t planned_steps_;
  /// How many more steps of today's size it would have taken to get here.
  int64_t shift_ = 0;
  std::vector<int64_t> order_;
};

std::unique_ptr<optim::Optimizer> make_optimizer(const nn::Module& model,
                                                 const TrainingOptions& options);

}  // namespace tapegrad::train
