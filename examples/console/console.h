#pragma once

#include <chrono>
#include <string>

namespace console {

/// A line on standard output, at once. Throws if it cannot be written.
void print_result(const std::string& line);

/// Messages and progress on standard error. Control characters in them are escaped.
class Console {
 public:
  /// A quiet one prints nothing, as befits all processes of a job but one.
  explicit Console(bool quiet = false, bool may_draw = true);
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  bool is_terminal() const { return is_terminal_; }

  void say(const std::string& message);
  void show_download(std::string_view file, int64_t done, int64_t total);
  /// It redraws itself on a terminal, and is left out anywhere else.
  void draw_bar(const std::string& before, int64_t done, int64_t total, const std::string& after);
  void erase_bar();

 private:
  bool quiet_;
  bool is_terminal_;
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
  std::string downloading_;
};

}  // namespace console
