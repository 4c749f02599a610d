#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tapegrad/core/tensor.h"

namespace tapegrad::models {

/// When a search with enough finished texts ends, as Transformers' `early_stopping`.
enum class Stopping {
  /// When no beam would beat the worst of them if it ended now.
  kWhenUnlikely,
  kAtOnce,
  /// When no beam could beat the worst of them at any length.
  kWhenImpossible,
};

struct SearchOptions {
  /// One beam is greedy search.
  int64_t beams = 1;
  int64_t max_new_tokens = 1;
  /// A text's score is its log-probability over its length to this power.
  double length_penalty = 1;
  Stopping stopping = Stopping::kWhenUnlikely;
  int32_t end_token = 0;

  /// Throws if a value is out of range.
  void validate() const;
};

/// What a search needs of a model.
struct Continuations {
  /// The logits, [rows, vocabulary], after row `sources[i]` of the last call is followed by
  /// `tokens[i]`. The first call has neither, and gives one row.
  std::function<Tensor(const std::vector<int64_t>& tokens, const std::vector<int64_t>& sources)>
      next;
  /// Sets the log-probabilities of what must not follow `tokens` to -inf.
  std::function<void(std::span<const int32_t> tokens, std::span<float> scores)> forbid;
};

/// The best text that Transformers' beam search finds, without its end token.
std::vector<int32_t> beam_search(const Continuations& model, const SearchOptions& options);

}  // namespace tapegrad::models
