#include "instruments.h"

#include <cstring>

#include "tapegrad/core/error.h"

namespace bert_finetune {

using namespace tapegrad;

namespace {

/// Rank 0 writes the file that was named, and rank 1 such as trace.rank1.json.
std::optional<std::string> own_file(std::optional<std::string> name, const train::Group& group) {
  if (!name || group.is_first()) return name;
  std::filesystem::path path = *name;
  return path.replace_extension("rank" + std::to_string(group.rank()) + path.extension().native());
}

}  // namespace

Instruments::Instruments(const Flags& flags, console::Console& console)
    : console_(console),
      wanted_steps_(flags.profile_steps),
      trace_path_(own_file(flags.profile, flags.options.group)) {
  if (trace_path_) {
    std::error_code shows_on_opening;
    create_directories(std::filesystem::path(*trace_path_).parent_path(), shows_on_opening);
    trace_.open(unless_an_input(*trace_path_, flags));
    if (!trace_) throw IoError(*trace_path_ + ": cannot write: " + std::strerror(errno));
  }
  if (const auto path = own_file(flags.memory_log, flags.options.group))
    memory_log_.emplace(unless_an_input(*path, flags));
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
