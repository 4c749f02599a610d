#include "stepper.h"

#include <cmath>
#include <limits>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/instrument.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/optim/clip.h"

namespace tapegrad::train {
namespace {

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

void require_finite(bool finite, int64_t step, std::string_view subject) {
  require<NotFiniteError>(
      finite,
      "step {}: {} not finite, so training has stopped without saving this step; try "
      "a lower learning rate",
      step, subject);
}

StepReport Stepper::UnreadStep::read() const {
  StepReport result = report;
  result.loss = loss.item();
  result.grad_norm = grad_norm.item();
  require_finite(std::isfinite(result.loss), result.step, "the loss is");
  require_finite(std::isfinite(result.grad_norm), result.step, "the gradient is");
  return result;
}

Stepper::Stepper(Task& task, const TrainingOptions& options, Group group)
    : task_(task),
      options_(options),
      group_(group),
      parameters_(task.model().parameters()),
      optimizer_(make_optimizer(task.model(), options)),
      replicas_(parameters_, group_) {}

/// This rank's part of a step's rows.
std::vector<int64_t> Stepper::share_of(Rows rows) const {
  std::vector<int64_t> tokens;
  for (const int64_t& row : rows) tokens.push_back(task_.count_tokens({&row, 1}));
  std::vector<int64_t> share =
      balanced_shares(tokens, group_.size(), options_.rows_per_rank())[group_.rank()];
  for (int64_t& position : share) position = rows[position];
  return share;
}

/// Returns the mean loss over all ranks' rows, and leaves its gradient in the parameters.
Tensor Stepper::accumulate_gradients(Rows rows) {
  const std::vector<int64_t> share = share_of(rows);
  tasks::Step step{.rows = rows, .ranks = group_.ranks()};
  for (Rows rest = share; !rest.empty(); rest = rest.subspan(step.batches.back().size())) {
    step.batches.push_back(
        rest.first(std::min(std::ssize(rest), *options_.per_device_train_batch_size)));
  }

  const Tensor total = zeros({}, {DType::kFloat64, parameters_[0].device()});
  size_t calls = 0;
  step.backward = [&](const std::function<Variable()>& compute_loss) {
    Tape tape;
    const Variable loss = tape.record(compute_loss);
    ++calls == step.batches.size() ? replicas_.backward(tape, loss) : tape.backward(loss);
    kernels::add_into(kernels::converted(loss.value(), DType::kFloat64).view({}).to(total.device()),
                      total);
  };
  task_.differentiate(step);
  require<Error>(calls == step.batches.size(), "the task ran backward {} times for {} batches",
                 calls, step.batches.size());
  if (share.empty()) replicas_.sum_gradients();
  return group_.sum(total);
}

void Stepper::take_step(RunPlan& plan, RunState& state) try {
  const StepScope scope;
  if (unread_.empty()) unread_since_ = std::chrono::steady_clock::now();
  const Rows rows = plan.take_rows(state);
  set_random_state({.seed = options_.seed, .step = static_cast<uint32_t>(++state.step)});
  task_.model().train();

  UnreadStep& step = unread_.emplace_back();
  step.report = {.step = state.step,
                 .total_steps = plan.total_steps(),
                 .epoch = static_cast<double>(state.epoch) + ratio(state.next_row, task_.size()),
                 .learning_rate = optimizer_->learning_rate(),
                 .tokens = task_.count_tokens(rows)};
  step.loss = accumulate_gradients(rows);
  const double max_norm =
      options_.max_grad_norm > 0 ? options_.max_grad_norm : std::numeric_limits<double>::infinity();
  step.grad_norm = optim::clip_grad_norm_(parameters_, max_norm);
  if (step.grad_norm.device().is_cpu()) step.read();  // So that a NaN is never applied.
  optimizer_->step();
  optimizer_->zero_grad();
  if (is_observed()) collect_gpu_work();  // So that the step's time includes it.
} catch (const OutOfMemoryError& error) {
  fail<OutOfMemoryError>("step {}: {} ({}, which {} makes up for, or {}), or turn on {}",
                         state.step, error.what(), "per_device_train_batch_size"_option,
                         "gradient_accumulation_steps"_option, "max_seq_length"_option,
                         "gradient_checkpointing"_option);
}

bool Stepper::steps_are_cheap_to_read() const {
  return is_observed() || unread_.back().grad_norm.device().is_cpu();
}

std::vector<StepReport> Stepper::read_steps() {
  std::vector<StepReport> reports;
  for (const UnreadStep& step : std::exchange(unread_, {})) reports.push_back(step.read());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - unread_since_;
  for (StepReport& report : reports)
    report.seconds = time.count() / static_cast<double>(reports.size());
  return reports;
}

}  // namespace tapegrad::train
