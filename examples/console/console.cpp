#include "console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "tapegrad/core/error.h"

namespace console {
namespace {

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

void print_result(const std::string& line) {
  if (!(std::cout << tapegrad::escape_controls(line) << std::endl))
    throw tapegrad::IoError("cannot write to standard output");
}

Console::Console(bool quiet, bool may_draw)
    : quiet_(quiet), is_terminal_(!quiet && may_draw && isatty(STDERR_FILENO) != 0) {}

Console::~Console() { erase_bar(); }

void Console::say(const std::string& message) {
  if (quiet_) return;
  erase_bar();
  print(tapegrad::escape_controls(message) + '\n');
}

void Console::show_download(std::string_view file, int64_t done, int64_t total) {
  const double megabytes = static_cast<double>(total) / 1e6;
  if (downloading_ != file) say(fmt::format("Downloading {} ({:.1f} MB)", file, megabytes));
  downloading_ = file;
  draw_bar(tapegrad::escape_controls(file), done, total,
           fmt::format("{:.0f}/{:.0f} MB", static_cast<double>(done) / 1e6, megabytes));
}

void Console::draw_bar(const std::string& before, int64_t done, int64_t total,
                       const std::string& after) {
  if (!is_terminal_) return;
  const double share = share_of(done, total);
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

}  // namespace console
