#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tapegrad {

/// How the rows of a `[tokens, ...]` tensor divide into time steps that lie back to back, unpadded.
/// A step has a row for each sequence that is still running. The longest sequence comes first, so
/// those are always the first few.
class TimeSteps {
 public:
  struct Rows {
    int64_t first = 0;
    int64_t count = 0;

    int64_t end() const { return first + count; }
  };

  /// For sequences of these lengths, in any order.
  explicit TimeSteps(std::span<const int64_t> lengths);

  int64_t count() const { return std::ssize(offsets_) - 1; }
  int64_t batch() const { return std::ssize(order_); }
  int64_t tokens() const { return offsets_.back(); }
  Rows rows(int64_t time) const { return {offsets_[time], offsets_[time + 1] - offsets_[time]}; }

  /// Row `i` of a step belongs to the sequence `order()[i]`. Equal lengths keep their order.
  const std::vector<int64_t>& order() const { return order_; }

 private:
  std::vector<int64_t> order_;
  std::vector<int64_t> offsets_;
};

}  // namespace tapegrad
