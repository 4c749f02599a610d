#pragma once

#include "tapegrad/core/require.h"

namespace tapegrad::io {

/// Collects the faults of a file's rows, so that one message has their count and the first few.
class BadRows {
 public:
  explicit BadRows(std::string source) : source_(std::move(source)) {}

  /// `describe` returns the fault. It is called only for the rows that are shown.
  void add(int64_t line, const auto& describe) {
    if (++count_ > kShown) return;
    shown_ += fmt::format("{}{}:{}: {}", count_ > 1 ? "\n" : "", source_, line, describe());
  }

  bool empty() const { return count_ == 0; }
  std::string message() const {
    return count_ == 1 ? shown_
                       : fmt::format("{}\n{}: {} bad rows in all", shown_, source_, count_);
  }
  void throw_if_any() const {
    if (!empty()) throw ValueError(message());
  }

 private:
  static constexpr int64_t kShown = 3;

  std::string source_;
  std::string shown_;
  int64_t count_ = 0;
};

}  // namespace tapegrad::io
