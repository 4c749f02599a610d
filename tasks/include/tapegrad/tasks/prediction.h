#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tapegrad::tasks {

/// A label, an entity, an answer, or the token for a mask.
struct Finding {
  std::string label;
  float score = 0;
  /// A span of the input, with its offsets in characters.
  std::string text;
  int64_t start = 0;
  int64_t end = 0;
};

struct Prediction {
  /// Classification gives a label and its probability, and regression only a score.
  std::string label;
  float score = 0;
  /// What the other tasks give. A question has exactly one.
  std::vector<Finding> findings;
  /// Whether the text was cut to the length limit.
  bool truncated = false;
  /// Of every class, if they were asked for.
  std::vector<float> probabilities;
  /// One for each word, if the input was words.
  std::vector<std::string> tags;
};

}  // namespace tapegrad::tasks
