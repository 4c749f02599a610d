#include "instruments.h"

#include <cstring>

#include "tapegrad/core/error.h"

namespace bert_finetune {

using namespace tapegrad;

Instruments::Instruments(const Flags& flags, console::Console& console)
    : console_(console), wanted_steps_(flags.profile_steps), trace_path_(flags.profile) {
  if (trace_path_) {
    std::error_code shows_on_opening;
    create_directories(std::filesystem::path(*trace_path_).parent_path(), shows_on_opening);
    trace_.open(*trace_path_);
    if (!trace_) throw IoError(*trace_path_ + ": cannot write: " + std::strerror(errno));
  }
  if (flags.memory_log) memory_log_.emplace(*flags.memory_log);
}

void Instruments::start_profile() {
  if (trace_path_) profile_.emplace();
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
  // Only now, so that a trace which does not fit costs no training.
  if (!trace_) throw IoError(*trace_path_ + ": the trace could not be written");
  if (memory_log_) memory_log_->close();
}

void Instruments::finish_profile() {
  if (!profile_) return;
  constexpr size_t kRowsByModule = 25;
  const Timeline& timeline = profile_->stop();
  console_.say('\n' + to_table(timeline, GroupBy::kModule, kRowsByModule));
  console_.say(to_table(timeline, GroupBy::kOp));
  trace_ << to_chrome_trace(timeline);
  trace_.close();
  profile_.reset();
}

}  // namespace bert_finetune
