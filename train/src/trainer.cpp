#include "tapegrad/train/trainer.h"

#include <cmath>

#include "best_model.h"
#include "stepper.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/train/checkpoint.h"

namespace tapegrad::train {
namespace {

void drop_validation_metrics(Metrics& line) {
  std::erase_if(line, [](const auto& metric) { return metric.first.starts_with("eval_"); });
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
        stepper_(task, options, group_),
        precision_(choose_precision(options.precision, device(), Phase::kTraining,
                                    std::bind_front(&Trainer::notify, this))),
        state_(task, options, plan_.total_steps(), group_.size()) {
    state_.tuning["precision"] = to_string(precision_);
    group_.require_same(with_phrases(state_.identity));
    group_.require_same(with_phrases(state_.tuning));
    group_.require_same({{"logging_steps", std::to_string(options.logging_steps)},
                         {"save_steps", std::to_string(options.save_steps)},
                         {"save_strategy", options.save_strategy},
                         {"eval_strategy", options.eval_strategy.value_or("none")}});
    if (options.keeps_best_model()) best_.emplace(task, options);
  }

  TrainingResult run() {
    if (auto saved = folder_.open_checkpoint(callbacks_.notify)) resume(*std::move(saved));
    stepper_.optimizer().set_schedule(plan_.schedule());
    if (callbacks_.on_checked) callbacks_.on_checked();
    folder_.begin(state_.step);
    if (callbacks_.on_start) callbacks_.on_start();

    const PrecisionScope precision(precision_);
    if (best_is_stale_)
      best_->rescore(task_.model(), std::bind_front(&Trainer::add_validation_metrics, this));
    if (state_.awaits_validation) {
      validate_and_log();
      if (is_best()) save_checkpoint();
    }
    while (!is_done()) {
      stepper_.take_step(plan_, state_);
      const bool validating = is_validation_step();
      const bool logging = validating || ends_epoch() || state_.step % options_.logging_steps == 0;
      const bool saving = is_checkpoint_step();
      if (logging || saving || stepper_.steps_are_cheap_to_read())
        report_steps(logging, validating);

      const bool stopping =
          !is_done() && group_.any(callbacks_.should_stop && callbacks_.should_stop());
      if (stopping) report_steps(false, false);
      if ((saving || stopping || is_done()) && saved_step_ != state_.step) save_checkpoint();
      if (stopping)
        return {.steps = state_.step,
                .finished = false,
                .metrics = state_.last_logged,
                .precision = precision_};
    }
    return finish();
  }

 private:
  Device device() const { return task_.model().parameters().at(0).device(); }

  bool is_done() const {
    return state_.step == plan_.total_steps() || (best_ && best_->is_out_of_patience());
  }

  bool ends_epoch() const { return state_.next_row == 0; }

  bool is_validation_step() const {
    if (state_.step == plan_.total_steps()) return true;
    if (options_.eval_strategy == "no") return false;
    return options_.eval_steps > 0 ? state_.step % options_.eval_steps == 0 : ends_epoch();
  }

  bool is_checkpoint_step() const {
    if (options_.save_strategy == "no") return false;
    return options_.save_strategy == "epoch" ? ends_epoch()
                                             : state_.step % options_.save_steps == 0;
  }

  bool is_best() const { return best_ && best_->step() == state_.step; }

  TrainingResult finish() {
    TrainingResult result{.steps = state_.step,
                          .finished = true,
                          .metrics = state_.last_logged,
                          .precision = precision_};
    if (state_.step < plan_.total_steps()) {
      notify(fmt::format("Stopping early after step {}: the last {} validations were no better",
                         state_.step, options_.early_stopping_patience));
    }
    if (best_ && best_->step() > 0) {
      notify(fmt::format("The best model is that of step {}", best_->step()));
      task_.model().load_state_dict(best_->weights());
      result.metrics = best_->metrics();
      result.best_step = best_->step();
    }
    task_.model().eval();
    group_.on_first([&] { task_.save(folder_.path()); });
    // Until now, the last checkpoint was all that a failure would have left.
    if (options_.save_strategy == "no" && saved_step_ == state_.step)
      folder_.remove_checkpoint(state_.step);
    return result;
  }

  void notify(const std::string& message) const {
    if (callbacks_.notify && group_.is_first()) callbacks_.notify(message);
  }

  /// Waits for the steps taken so far. Only the last can be one to log.
  void report_steps(bool logging, bool validating) {
    for (StepReport& report : stepper_.read_steps()) {
      state_.unlogged_loss += report.loss;
      ++state_.unlogged_steps;
      if (logging && report.step == state_.step) report.logged = log(report, validating);
      if (callbacks_.on_step) callbacks_.on_step(report);
    }
  }

  Metrics log(const StepReport& report, bool validating) {
    state_.last_logged = {
        {"epoch", report.epoch},
        {"loss", state_.unlogged_loss / static_cast<double>(state_.unlogged_steps)},
        {"learning_rate", report.learning_rate},
        {"grad_norm", report.grad_norm}};
    state_.unlogged_loss = 0;
    state_.unlogged_steps = 0;
    if (!validating) {
      folder_.log(state_.step, state_.last_logged);
    } else if (task_.validation_set()) {
      validate_without_risk();
    } else {
      validate_and_log();
    }
    return state_.last_logged;
  }

  /// A validation may fail, or get the process killed. So a checkpoint that is due comes before it,
  /// and one is also written before the first, which shows whether they work.
  void validate_without_risk() {
    const bool is_due = is_checkpoint_step() || state_.step == plan_.total_steps();
    const bool saves_first = is_due || !has_validated_;
    state_.awaits_validation = true;
    if (saves_first) folder_.save_provisionally(state_.step, finite_checkpoint());
    try {
      validate_and_log();
    } catch (const NotFiniteError&) {
      if (saves_first) folder_.withdraw_checkpoint();
      throw;
    } catch (const std::exception&) {
      folder_.salvage(state_.step, [&] { return finite_checkpoint(); });
      throw;
    }
    if (!is_due) {
      if (saves_first) folder_.withdraw_checkpoint();
    } else if (is_best()) {
      save_checkpoint();
    } else {
      folder_.confirm_checkpoint();
      saved_step_ = state_.step;
    }
  }

  void validate_and_log() {
    Metrics line = state_.last_logged;
    add_validation_metrics(line);
    folder_.log(state_.step, line);
    if (best_) best_->consider(state_.step, line, task_.model());
    state_.last_logged = line;
    state_.awaits_validation = false;
    has_validated_ = true;
  }

  void add_validation_metrics(Metrics& line) const {
    drop_validation_metrics(line);
    task_.model().eval();
    const PrecisionScope precision(Precision::kFloat32);  // So that `evaluate` repeats the metrics.
    for (const auto& [name, value] : validate()) {
      require_finite(std::isfinite(value), state_.step, "the validation result is");
      line["eval_" + name] = value;
    }
  }

  Metrics validate() const try { return task_.validate(); } catch (const NotFiniteError&) {
    return {{"loss", NAN}};
  }

  /// Empty on all ranks but the first.
  io::CheckpointFile finite_checkpoint() const {
    // The last update has not been through a forward pass yet, which would have shown an overflow.
    for (const Variable& parameter : task_.model().parameters()) {
      require_finite(kernels::all_finite(parameter.value()), state_.step, "the weights are");
    }
    if (!group_.is_first()) return {};
    io::CheckpointFile checkpoint = capture(task_.model(), &stepper_.optimizer());
    state_.add_to(checkpoint);
    if (best_) best_->add_to(checkpoint);
    return checkpoint;
  }

  void save_checkpoint() {
    folder_.save_checkpoint(state_.step, finite_checkpoint());
    saved_step_ = state_.step;
  }

  void keep_precision_of(const RunState& saved) {
    const auto name = saved.tuning.find("precision");
    const Precision earlier =
        name == saved.tuning.end() ? Precision::kFloat32 : parse_precision(name->second);
    if (!has_effect(earlier, device())) return;
    precision_ = earlier;
    state_.tuning["precision"] = to_string(earlier);
  }

  void resume(SavedRun saved) {
    const RunState before = RunState::read(saved);
    if (options_.precision == Precision::kAuto) keep_precision_of(before);
    auto& [path, checkpoint] = saved;
    const std::vector<std::string> changes = state_.resume(before, path);
    require(state_.next_row >= 0 && state_.next_row < task_.size(), "{}: there is no row {}", path,
            state_.next_row);
    plan_.resume_at(state_);
    require(state_.step <= plan_.total_steps(), "{}: it is at step {}, but this run has only {}",
            path, state_.step, plan_.total_steps());
    const bool best_is_lost = best_ && !best_->take_from(checkpoint, path);
    best_is_stale_ = best_is_lost && best_->step() > 0;
    restore(std::move(checkpoint), task_.model(), &stepper_.optimizer());

    const auto old_data = before.tuning.find("validation_data");
    if (best_is_lost || old_data == before.tuning.end() ||
        old_data->second != state_.tuning["validation_data"]) {
      drop_validation_metrics(state_.last_logged);
      state_.awaits_validation |= state_.step == plan_.total_steps();
    }

    notify(fmt::format("Resuming from {} after step {}", path, state_.step));
    for (const std::string& change : changes) notify("Since that checkpoint, " + change);
    if (best_is_lost) {
      notify(fmt::format("The best model will be chosen among {}the steps from here on",
                         best_is_stale_ ? fmt::format("step {} and ", best_->step()) : ""));
    }
  }

  Task& task_;
  const TrainingOptions& options_;
  RunFolder& folder_;
  const Callbacks& callbacks_;
  Group group_;
  RunPlan plan_;
  Stepper stepper_;
  Precision precision_;
  RunState state_;
  std::optional<BestModel> best_;
  /// Whether its metrics are those of other data, or for another metric.
  bool best_is_stale_ = false;
  bool has_validated_ = false;
  int64_t saved_step_ = 0;
};

}  // namespace

TrainingResult train(Task& task, const TrainingOptions& options, RunFolder& folder,
                     const Callbacks& callbacks) {
  options.validate();
  return Trainer(task, options.completed(), folder, callbacks).run();
}

}  // namespace tapegrad::train
