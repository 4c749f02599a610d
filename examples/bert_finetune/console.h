#pragma once

#include <chrono>

#include "tapegrad/train/trainer.h"

namespace bert_finetune {

/// Messages and progress on standard error: a bar that redraws itself on a terminal, and plain
/// lines anywhere else.
class Console {
 public:
  Console();
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void say(const std::string& message);

  /// Callbacks that print here. They must not outlive the console.
  tapegrad::train::Callbacks callbacks();

 private:
  void show_download(std::string_view file, int64_t done, int64_t total);
  void show_step(const tapegrad::train::StepReport& report);
  void draw_bar(const std::string& before, double share, const std::string& after);
  void erase_bar();

  bool is_terminal_;
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
  std::string downloading_;

  // Over this process's steps. The loss leans towards recent ones.
  int64_t steps_ = 0;
  double seconds_ = 0;
  double tokens_ = 0;
  double loss_ = 0;
};

}  // namespace bert_finetune
