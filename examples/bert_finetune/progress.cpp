#include "progress.h"

#include <fmt/core.h>

#include <cmath>

namespace bert_finetune {
namespace {

using console::Console;

std::string duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

class StepPrinter {
 public:
  explicit StepPrinter(Console& console) : console_(&console) {}

  void operator()(const tapegrad::train::StepReport& report) {
    constexpr int64_t kLossWindow = 10;
    ++steps_;
    seconds_ += report.seconds;
    tokens_ += static_cast<double>(report.tokens);
    loss_ += (report.loss - loss_) / static_cast<double>(std::min(steps_, kLossWindow));

    const std::string position = fmt::format("step {}/{}", report.step, report.total_steps);
    const std::string pace =
        fmt::format("{:.0f} tokens/s  {} left", tokens_ / seconds_,
                    duration(seconds_ / static_cast<double>(steps_) *
                             static_cast<double>(report.total_steps - report.step)));
    if (!console_->is_terminal() && !report.logged.empty()) {
      console_->say(fmt::format("{}  epoch {:.2f}  loss {:.4f}  {}", position, report.epoch,
                                report.logged.at("loss"), pace));
    }
    std::string scores;
    for (const auto& [name, value] : report.logged) {
      if (name.starts_with("eval_")) scores += fmt::format("  {} {:.4f}", name, value);
    }
    if (!scores.empty())
      console_->say(fmt::format("{}  epoch {:.2f}{}", position, report.epoch, scores));
    console_->draw_bar(position, report.step, report.total_steps,
                       fmt::format("loss {:.4f}  {}", loss_, pace));
  }

 private:
  Console* console_;
  // Over this process's steps. The loss leans towards recent ones.
  int64_t steps_ = 0;
  double seconds_ = 0;
  double tokens_ = 0;
  double loss_ = 0;
};

}  // namespace

tapegrad::train::Callbacks progress_on(Console& console) {
  return {.notify = std::bind_front(&Console::say, &console),
          .on_download = std::bind_front(&Console::show_download, &console),
          .on_step = StepPrinter(console)};
}

}  // namespace bert_finetune
