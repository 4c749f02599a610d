#include "instruments.h"

namespace bert_finetune {

using namespace tapegrad;

Instruments::Instruments(const Flags& flags, Console& console)
    : console_(console), wanted_steps_(flags.profile_steps) {
  if (flags.profile) trace_.emplace(*flags.profile);
  if (flags.memory_log) memory_log_.emplace(*flags.memory_log);
}

void Instruments::start_profile() {
  if (trace_) profile_.emplace();
}

void Instruments::profile_steps(train::Callbacks& callbacks) {
  callbacks.on_start = [this, inner = callbacks.on_start] {
    inner();
    start_profile();
  };
  callbacks.on_step = [this, inner = callbacks.on_step](const train::StepReport& report) {
    inner(report);
    if (++steps_seen_ == 1 && report.step < report.total_steps) start_profile();
    if (steps_seen_ > wanted_steps_) finish_profile();
  };
}

void Instruments::finish() {
  finish_profile();
  if (memory_log_) memory_log_->close();
}

void Instruments::finish_profile() {
  if (!profile_) return;
  constexpr size_t kRowsByModule = 25;
  const Timeline& timeline = profile_->stop();
  console_.say('\n' + to_table(timeline, GroupBy::kModule, kRowsByModule));
  console_.say(to_table(timeline, GroupBy::kOp));
  trace_->write(to_chrome_trace(timeline));
  trace_->commit();
  profile_.reset();
}

}  // namespace bert_finetune
