#pragma once

#include <cstdint>
#include <span>

#include "tapegrad/core/tensor.h"

namespace tapegrad {

/// How the rows of a `[tokens, ...]` tensor divide into sequences that lie back to back, unpadded.
class Sequences {
 public:
  Sequences() : Sequences(std::span<const int64_t>{}) {}
  explicit Sequences(std::span<const int64_t> lengths);

  /// `count` sequences of one `length`.
  static Sequences uniform(int64_t count, int64_t length);

  int64_t count() const { return std::ssize(starts_) - 1; }
  int64_t tokens() const { return start(count()); }
  int64_t start(int64_t sequence) const { return starts_[sequence]; }
  int64_t length(int64_t sequence) const { return start(sequence + 1) - start(sequence); }
  int64_t longest() const { return longest_; }

  /// The first row of each sequence.
  Tensor starts() const { return offsets_.slice(0, 0, count()); }

  /// The starts, followed by the total number of tokens.
  const Tensor& offsets() const { return offsets_; }

 private:
  Tensor offsets_;
  std::span<const int64_t> starts_;  // Its elements.
  int64_t longest_ = 0;
};

}  // namespace tapegrad
