#pragma once

#include <string>
#include <vector>

#include "tapegrad/train/task_kind.h"

namespace tapegrad::train {

/// A label, an entity, an answer, or the token for a mask.
struct Finding {
  std::string label;
  float score = 0;
  /// A part of the input, and where it lies, in characters.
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
  /// Whether the end of the text was not read.
  bool truncated = false;
};

/// On one line, in the form that docs/tasks.md gives for the task.
std::string to_json(const Prediction& prediction, TaskKind task);

}  // namespace tapegrad::train
