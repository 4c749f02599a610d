#include "whisper/timestamps.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tapegrad/models/log_mel.h"

namespace tapegrad::models {
namespace {

/// From `first` up to `end`, as far as those exist.
void forbid_range(std::span<float> scores, int64_t first, int64_t end) {
  end = std::min(end, std::ssize(scores));
  std::fill(scores.begin() + std::min(first, end), scores.begin() + end,
            -std::numeric_limits<float>::infinity());
}

/// Whether the last token is the time that ends a segment.
bool has_just_closed(const GenerationConfig& config, std::span<const int32_t> tokens) {
  return tokens.size() > 1 && tokens.back() > config.no_timestamps_token &&
         tokens[tokens.size() - 2] <= config.no_timestamps_token;
}

}  // namespace

double seconds_of(int64_t frames) {
  return static_cast<double>(frames * kHopSamples) / kSampleRate;
}

void keep_timed_form(const GenerationConfig& config, std::span<const int32_t> tokens,
                     std::span<float> scores) {
  const int64_t zero = config.no_timestamps_token + 1;
  const int64_t vocabulary = std::ssize(scores);
  const auto is_time = [&](int32_t token) { return token >= zero; };
  forbid_range(scores, config.no_timestamps_token, zero);

  if (tokens.empty()) {
    forbid_range(scores, 0, zero);
    forbid_range(scores, zero + config.latest_first_timestamp.value_or(vocabulary) + 1, vocabulary);
    return;
  }
  const bool has_closed = has_just_closed(config, tokens);
  if (has_closed) {
    forbid_range(scores, 0, config.search.end_token);
  } else if (is_time(tokens.back())) {
    forbid_range(scores, zero, vocabulary);
  }
  // A segment may start where the last one ended, but cannot end where it started.
  const int32_t latest = *std::find_if(tokens.rbegin(), tokens.rend(), is_time);
  forbid_range(scores, zero, has_closed ? latest : latest + 1);

  // Timestamps share their probability among many neighbours, so together they face the best word.
  double any_time = 0;
  for (const double score : scores.subspan(zero)) any_time += std::exp(score);
  if (std::log(any_time) > std::ranges::max(scores.first(zero))) forbid_range(scores, 0, zero);
}

int64_t take_segments(const GenerationConfig& config, std::span<const int32_t> tokens,
                      int64_t first_frame, int64_t frames, std::vector<Generated::Segment>& out) {
  const int64_t count = std::ssize(tokens);
  const auto is_time = [&](int64_t i) { return tokens[i] > config.no_timestamps_token; };
  const auto frame_at = [&](int64_t i) {
    return 2 * int64_t{tokens[i] - config.no_timestamps_token - 1};
  };
  int64_t taken = 0;
  const auto take = [&](int64_t end, int64_t end_frame) {
    out.push_back({.start = seconds_of(first_frame + std::min(frame_at(taken), frames)),
                   .end = seconds_of(first_frame + std::min(end_frame, frames)),
                   .tokens = {tokens.begin() + taken, tokens.begin() + end}});
    taken = end;
  };

  for (int64_t i = 1; i + 1 < count; ++i) {
    if (is_time(i) && is_time(i + 1)) take(i + 1, frame_at(i));
  }
  // A segment that closes with none after it says that the rest of the window is silent.
  const bool has_closed = has_just_closed(config, tokens);
  if (taken > 0 && !has_closed) {
    out.back().tokens.push_back(tokens[taken]);  // As in Transformers, it shows that more follows.
    return frame_at(taken - 1);
  }
  if (count > 0) take(count, has_closed ? frame_at(count - 1) : frames);
  return frames;
}

}  // namespace tapegrad::models
