#include "tapegrad/train/trainer.h"

#include <chrono>
#include <cmath>
#include <limits>

#include "best_model.h"
#include "run_plan.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/instrument.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/optim/clip.h"
#include "tapegrad/train/checkpoint.h"
#include "tapegrad/train/data_parallel.h"

namespace tapegrad::train {
namespace {

constexpr const char* kStateName = "trainer";

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

/// A step whose figures may still be on a GPU.
struct UnreadStep {
  StepReport report;
  Tensor loss;
  Tensor grad_norm;
};

void require_finite(bool finite, int64_t step, std::string_view subject) {
  require<Error>(finite,
                 "step {}: {} not finite, so training has stopped without saving this step; try "
                 "a lower learning rate",
                 step, subject);
}

StepReport read(const UnreadStep& step) {
  StepReport report = step.report;
  report.loss = step.loss.item();
  report.grad_norm = step.grad_norm.item();
  require_finite(std::isfinite(report.loss), report.step, "the loss is");
  require_finite(std::isfinite(report.grad_norm), report.step, "the gradient is");
  return report;
}

class Trainer {
 public:
  Trainer(Task& task, const TrainingOptions& options, RunFolder& folder, const Callbacks& callbacks)
      : task_(task),
        options_(options),
        folder_(folder),
        callbacks_(callbacks),
        group_(folder.group()),
        plan_(options, task.size(), group_.size()),
        parameters_(task.model().parameters()),
        optimizer_(make_optimizer(task.model(), options)),
        replicas_(parameters_, group_),
        state_(task, options, plan_.total_steps(), group_.size()) {
    group_.require_same(state_.identity);
    group_.require_same(state_.tuning);
    group_.require_same({{"logging_steps", std::to_string(options.logging_steps)},
                         {"save_steps", std::to_string(options.save_steps)}});
    if (options.keeps_best_model()) best_.emplace(task, options);
  }

  TrainingResult run() {
    if (auto saved = folder_.open_checkpoint(callbacks_.notify)) resume(*std::move(saved));
    optimizer_->set_schedule(plan_.schedule());
    folder_.begin(state_.step);
    if (callbacks_.on_start) callbacks_.on_start();

    const PrecisionScope precision(options_.precision);
    while (!is_done()) {
      take_step();
      const bool validating =
          state_.step == plan_.total_steps() ||
          (options_.eval_steps > 0 ? state_.step % options_.eval_steps : state_.next_row) == 0;
      const bool logging =
          validating || state_.next_row == 0 || state_.step % options_.logging_steps == 0;
      const bool saving = state_.step % options_.save_steps == 0;
      if (logging || saving || steps_are_cheap_to_read()) report_steps(logging, validating);

      const bool stopping =
          !is_done() && group_.any(callbacks_.should_stop && callbacks_.should_stop());
      if (stopping) report_steps(false, false);
      if (saving || stopping || is_done()) save_checkpoint();
      if (stopping) return {.steps = state_.step, .finished = false, .metrics = state_.last_logged};
    }
    return finish();
  }

 private:
  bool is_done() const {
    return state_.step == plan_.total_steps() || (best_ && best_->is_out_of_patience());
  }

  TrainingResult finish() {
    TrainingResult result{.steps = state_.step, .finished = true, .metrics = state_.last_logged};
    if (state_.step < plan_.total_steps()) {
      notify(fmt::format("Stopping early after step {}: the last {} validations were no better",
                         state_.step, options_.early_stopping_patience));
    }
    if (best_ && best_->step() > 0) {
      notify(fmt::format("The best model is that of step {}", best_->step()));
      task_.model().load_state_dict(best_->weights());
      result.metrics = best_->figures();
      result.best_step = best_->step();
    }
    task_.model().eval();
    group_.on_first([&] { task_.save(folder_.path()); });
    return result;
  }

  void notify(const std::string& message) const {
    if (callbacks_.notify && group_.is_first()) callbacks_.notify(message);
  }

  /// This rank's part of a step's rows.
  std::vector<int64_t> share_of(Rows rows) const {
    std::vector<int64_t> tokens;
    for (const int64_t& row : rows) tokens.push_back(task_.count_tokens({&row, 1}));
    std::vector<int64_t> share =
        balanced_shares(tokens, group_.size(), options_.rows_per_rank())[group_.rank()];
    for (int64_t& position : share) position = rows[position];
    return share;
  }

  /// Returns the mean loss over all ranks' rows, and leaves its gradient in the parameters.
  Tensor accumulate_gradients(Rows rows) {
    const int64_t targets = std::max<int64_t>(task_.count_targets(rows), 1);
    const std::vector<int64_t> share = share_of(rows);
    const Tensor total = zeros({}, {DType::kFloat64, parameters_[0].device()});
    if (share.empty()) replicas_.sum_gradients();
    for (Rows rest = share; !rest.empty();) {
      const Rows batch =
          rest.first(std::min(std::ssize(rest), options_.per_device_train_batch_size));
      rest = rest.subspan(batch.size());
      Tape tape;
      const Variable loss = tape.record([&] { return task_.summed_loss(batch) / targets; });
      rest.empty() ? replicas_.backward(tape, loss) : tape.backward(loss);
      kernels::add_into(
          kernels::converted(loss.value(), DType::kFloat64).view({}).to(total.device()), total);
    }
    return group_.sum(total);
  }

  void take_step() try {
    const StepScope scope;
    if (unread_.empty()) unread_since_ = std::chrono::steady_clock::now();
    const Rows rows = plan_.take_rows(state_);
    set_random_state({.seed = options_.seed, .step = static_cast<uint32_t>(++state_.step)});
    task_.model().train();

    UnreadStep& step = unread_.emplace_back();
    step.report = {
        .step = state_.step,
        .total_steps = plan_.total_steps(),
        .epoch = static_cast<double>(state_.epoch) + ratio(state_.next_row, task_.size()),
        .learning_rate = optimizer_->learning_rate(),
        .tokens = task_.count_tokens(rows)};
    step.loss = accumulate_gradients(rows);
    const double max_norm = options_.max_grad_norm > 0 ? options_.max_grad_norm
                                                       : std::numeric_limits<double>::infinity();
    step.grad_norm = optim::clip_grad_norm_(parameters_, max_norm);
    if (step.grad_norm.device().is_cpu()) read(step);  // So that a NaN is never applied.
    optimizer_->step();
    optimizer_->zero_grad();
    if (is_observed()) collect_gpu_work();  // So that the step's time includes it.
  } catch (const OutOfMemoryError& error) {
    fail<OutOfMemoryError>(
        "step {}: {} (per_device_train_batch_size, which gradient_accumulation_steps makes up for, "
        "or max_seq_length), or turn on gradient_checkpointing",
        state_.step, error.what());
  }

  bool steps_are_cheap_to_read() const {
    return is_observed() || unread_.back().grad_norm.device().is_cpu();
  }

  /// Waits for the steps taken so far. Only the last can be one to log.
  void report_steps(bool logging, bool validating) {
    std::vector<StepReport> reports;
    for (const UnreadStep& step : std::exchange(unread_, {})) reports.push_back(read(step));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - unread_since_;
    for (StepReport& report : reports) {
      report.seconds = time.count() / static_cast<double>(reports.size());
      state_.unlogged_loss += report.loss;
      ++state_.unlogged_steps;
      if (logging && report.step == state_.step) report.logged = log(report, validating);
      if (callbacks_.on_step) callbacks_.on_step(report);
    }
  }

  Metrics validate() const try { return task_.validate(); } catch (const NotFiniteError&) {
    return {{"loss", NAN}};
  }

  Metrics log(const StepReport& report, bool validating) {
    Metrics figures{{"epoch", report.epoch},
                    {"loss", state_.unlogged_loss / static_cast<double>(state_.unlogged_steps)},
                    {"learning_rate", report.learning_rate},
                    {"grad_norm", report.grad_norm}};
    if (validating) {
      task_.model().eval();
      for (const auto& [name, value] : validate()) {
        require_finite(std::isfinite(value), state_.step, "the validation result is");
        figures["eval_" + name] = value;
      }
      if (best_) best_->consider(state_.step, figures, task_.model());
    }
    folder_.log(state_.step, figures);
    state_.unlogged_loss = 0;
    state_.unlogged_steps = 0;
    return state_.last_logged = figures;
  }

  void save_checkpoint() {
    // The last update has not been through a forward pass yet, which would have shown an overflow.
    for (const Variable& parameter : parameters_) {
      require_finite(kernels::all_finite(parameter.value()), state_.step, "the weights are");
    }
    io::CheckpointFile checkpoint;
    if (group_.is_first()) {
      checkpoint = capture(task_.model(), optimizer_.get());
      checkpoint.texts[kStateName] = state_.to_json();
      if (best_) best_->add_to(checkpoint);
    }
    folder_.save_checkpoint(state_.step, checkpoint);
  }

  void resume(SavedRun saved) {
    auto& [path, checkpoint] = saved;
    require(checkpoint.texts.contains(kStateName),
            "{}: the training loop did not write this checkpoint", path);
    const std::vector<std::string> changes = state_.resume(checkpoint.texts[kStateName], path);
    require(state_.next_row >= 0 && state_.next_row < task_.size(), "{}: there is no row {}", path,
            state_.next_row);
    plan_.resume_at(state_);
    require(state_.step <= plan_.total_steps(), "{}: it is at step {}, but this run has only {}",
            path, state_.step, plan_.total_steps());
    const bool best_is_lost = best_ && !best_->take_from(checkpoint, path);
    restore(std::move(checkpoint), task_.model(), optimizer_.get());

    notify(fmt::format("Resuming from {} after step {}", path, state_.step));
    for (const std::string& change : changes) notify("Since that checkpoint, " + change);
    if (best_is_lost) notify("The best model will be chosen among the steps from here on");
  }

  Task& task_;
  const TrainingOptions& options_;
  RunFolder& folder_;
  const Callbacks& callbacks_;
  Group group_;
  RunPlan plan_;
  std::vector<Variable> parameters_;
  std::unique_ptr<optim::Optimizer> optimizer_;
  DataParallel replicas_;
  RunState state_;
  std::optional<BestModel> best_;
  std::vector<UnreadStep> unread_;
  Moment unread_since_;
};

}  // namespace

TrainingResult train(Task& task, const TrainingOptions& options, RunFolder& folder,
                     const Callbacks& callbacks) {
  options.validate();
  return Trainer(task, options, folder, callbacks).run();
}

}  // namespace tapegrad::train
