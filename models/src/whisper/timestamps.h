#pragma once

// Whisper's timed form of a text: each segment is a timestamp, its words, and a timestamp.

#include "tapegrad/models/whisper_generation.h"

namespace tapegrad::models {

double seconds_of(int64_t frames);

/// Sets the log-probabilities of the tokens that would break that form to -inf.
void keep_timed_form(const GenerationConfig& config, std::span<const int32_t> tokens,
                     std::span<float> scores);

/// Appends the whole segments of a window that covers `frames` from `first_frame` on, and returns
/// how many frames they settle. Words after the last of them are dropped, to be heard again.
int64_t take_segments(const GenerationConfig& config, std::span<const int32_t> tokens,
                      int64_t first_frame, int64_t frames, std::vector<Generated::Segment>& out);

}  // namespace tapegrad::models
