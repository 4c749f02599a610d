#include "run_plan.h"

#include <cmath>

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/rounding.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/sgd.h"

namespace tapegrad::train {
namespace {

int64_t scaled_up(int64_t count, double factor) {
  return static_cast<int64_t>(std::ceil(factor * static_cast<double>(count)));
}

}  // namespace

RunPlan::RunPlan(const TrainingOptions& options, int64_t rows, int ranks)
    : options_(options), rows_(rows), step_rows_(std::min(options.rows_per_rank(), rows) * ranks) {
  require(rows > 0, "there is nothing to train on");
  planned_steps_ = options.max_steps > 0
                       ? options.max_steps
                       : scaled_up(divide_up(rows_, step_rows_), *options.num_train_epochs);
}

void RunPlan::resume_at(const RunState& state) {
  if (options_.max_steps > 0) return;
  const int64_t steps_to_end_of_epoch = (state.epoch + 1) * divide_up(rows_, step_rows_);
  shift_ = steps_to_end_of_epoch - divide_up(rows_ - state.next_row, step_rows_) - state.step;
  // Rounding to larger steps must not swallow what is left of a fractional epoch.
  if (state.epoch * rows_ + state.next_row <
      static_cast<int64_t>(*options_.num_train_epochs * static_cast<double>(rows_)))
    shift_ = std::min(shift_, planned_steps_ - state.step - 1);
}

optim::Schedule RunPlan::schedule() const {
  const double given = options_.warmup_steps.value_or(0);
  const int64_t warmup =
      given >= 1 ? std::llround(given) : scaled_up(planned_steps_, given + *options_.warmup_ratio);
  const std::string& kind = options_.lr_scheduler_type;
  const optim::Schedule planned = kind == "linear" ? optim::linear_schedule(warmup, planned_steps_)
                                  : kind == "cosine"
                                      ? optim::cosine_schedule(warmup, planned_steps_)
                                      : optim::constant_schedule(warmup);
  return [planned, shift = shift_](int64_t step) { return planned(step + shift); };
}

Rows RunPlan::take_rows(RunState& state) {
  if (order_.empty() || state.next_row == 0) {
    // These subsequences lie beyond those of any step's dropout.
    order_ = random_permutation(
        rows_, {.seed = options_.seed, .subsequence = uint64_t{1} << 63 | state.epoch});
  }
  const Rows rows =
      Rows(order_).subspan(state.next_row, std::min(step_rows_, rows_ - state.next_row));
  state.next_row = (state.next_row + std::ssize(rows)) % rows_;
  if (state.next_row == 0) ++state.epoch;
  return rows;
}

std::unique_ptr<optim::Optimizer> make_optimizer(const nn::Module& model,
                                                 const TrainingOptions& options) {
  std::vector<optim::ParameterGroup> groups{{.weight_decay = options.weight_decay},
                                            {.weight_decay = 0}};
  for (const Variable& parameter : model.parameters()) {
    groups[parameter.rank() > 1 ? 0 : 1].parameters.push_back(parameter);
  }
  if (options.optim == "sgd") {
    return std::make_unique<optim::SGD>(
        groups, optim::SgdOptions{.lr = *options.learning_rate, .momentum = options.momentum});
  }
  return std::make_unique<optim::AdamW>(
      groups, optim::AdamWOptions{*options.learning_rate, options.adam_beta1, options.adam_beta2,
                                  options.adam_epsilon});
}

}  // namespace tapegrad::train
