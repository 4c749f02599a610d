#pragma once

#include <map>
#include <string>
#include <vector>

#include <optional>
#include "tapegrad/train/examples.h"
#include "tapegrad/train/task.h"

namespace tapegrad::train {

struct ClassFigures {
  std::string label;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// How often it was expected.
  int64_t support = 0;
};

struct Mistake {
  std::string text;
  std::string expected;
  std::string predicted;
  /// The model's probability for what it predicted; for a score, the size of the error.
  double confidence = 0;
  /// Those of its Example.
  int64_t line = 0;
  std::string id;
  /// For a tag, the word's place in the example, from 1.
  std::optional<int64_t> word;
};

/// How a model did on labelled examples. What a task has no use for is empty.
struct Evaluation {
  int64_t rows = 0;
  Metrics metrics;
  std::vector<ClassFigures> classes;

  struct Confusion {
    std::vector<std::string> labels;
    /// By the positions in `labels` of what was expected and what was predicted.
    std::map<std::pair<int64_t, int64_t>, int64_t> counts;
  } confusion;
  /// The expected and the predicted score of each row.
  std::vector<std::pair<double, double>> scores;
  /// The most confident ones, first.
  std::vector<Mistake> mistakes;

  /// Keeps the list of mistakes short and in order.
  void add(const Example& example, Mistake mistake);
  bool would_keep(double confidence) const;

  /// The rows, the metrics and the figures "per_class", on one line.
  std::string to_json() const;
};

}  // namespace tapegrad::train
