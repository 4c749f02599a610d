#include "console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace bert_finetune {
namespace {

std::string duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

int64_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double share_of(int64_t done, int64_t total) {
  return total > 0 ? std::min(static_cast<double>(done) / static_cast<double>(total), 1.0) : 1;
}

/// A closed or full standard error is no reason to stop a run, so the result is not checked.
void print(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

Console::~Console() { erase_bar(); }

void Console::say(const std::string& message) {
  erase_bar();
  print(message + '\n');
}

tapegrad::train::Callbacks Console::callbacks() {
  return {.notify = std::bind_front(&Console::say, this),
          .on_download = std::bind_front(&Console::show_download, this),
          .on_step = std::bind_front(&Console::show_step, this)};
}

void Console::show_download(std::string_view file, int64_t done, int64_t total) {
  const double megabytes = static_cast<double>(total) / 1e6;
  if (downloading_ != file) say(fmt::format("Downloading {} ({:.1f} MB)", file, megabytes));
  downloading_ = file;
  if (is_terminal_) {
    draw_bar(downloading_, share_of(done, total),
             fmt::format("{:.0f}/{:.0f} MB", static_cast<double>(done) / 1e6, megabytes));
  }
}

void Console::show_step(const tapegrad::train::StepReport& report) {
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
  if (!is_terminal_ && !report.logged.empty()) {
    say(fmt::format("{}  epoch {:.2f}  loss {:.4f}  {}", position, report.epoch,
                    report.logged.at("loss"), pace));
  }
  std::string scores;
  for (const auto& [name, value] : report.logged) {
    if (name.starts_with("eval_")) scores += fmt::format("  {} {:.4f}", name, value);
  }
  if (!scores.empty()) say(fmt::format("{}  epoch {:.2f}{}", position, report.epoch, scores));
  if (is_terminal_) {
    draw_bar(position, share_of(report.step, report.total_steps),
             fmt::format("loss {:.4f}  {}", loss_, pace));
  }
}

void Console::draw_bar(const std::string& before, double share, const std::string& after) {
  const auto now = std::chrono::steady_clock::now();
  if (bar_is_shown_ && share < 1 && now - last_drawn_ < std::chrono::milliseconds(100)) return;
  last_drawn_ = now;
  bar_is_shown_ = true;

  // A line that wrapped could not be drawn over.
  const int64_t room = terminal_columns() - 1;
  const int64_t width =
      std::clamp<int64_t>(room - std::ssize(before) - std::ssize(after) - 4, 0, 40);
  const std::string filled(std::llround(share * static_cast<double>(width)), '#');
  const std::string line = fmt::format("{} [{:-<{}}] {}", before, filled, width, after);
  print('\r' + line.substr(0, room) + "\x1b[K");
}

void Console::erase_bar() {
  if (std::exchange(bar_is_shown_, false)) print("\r\x1b[K");
}

}  // namespace bert_finetune
