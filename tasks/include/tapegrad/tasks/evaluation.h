#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tapegrad/core/tensor.h"
#include "tapegrad/data/examples.h"

namespace tapegrad::tasks {

/// By name, such as "accuracy".
using Metrics = std::map<std::string, double>;

struct ClassMetrics {
  std::string label;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// The number of targets in this class.
  int64_t support = 0;
};

struct Mistake {
  std::string text;
  std::string expected;
  std::string predicted;
  /// The model's probability for what it predicted; for a score, the size of the error.
  double confidence = 0;
  /// Copied from the example.
  int64_t line = 0;
  std::string id;
  /// For a tag, the word's place in the example, from 1.
  std::optional<int64_t> word;
};

/// How a model did on labelled examples. Members that do not apply to the task are empty.
struct Evaluation {
  int64_t rows = 0;
  Metrics metrics;
  std::vector<ClassMetrics> classes;

  struct Confusion {
    std::vector<std::string> labels;
    /// Keyed by the expected and the predicted class, as positions in `labels`.
    std::map<std::pair<int64_t, int64_t>, int64_t> counts;
    bool counts_words = false;
  } confusion;
  /// What comes of accepting only the predictions whose probability is at least a threshold.
  struct Coverage {
    double threshold;
    int64_t accepted = 0;
    int64_t right = 0;
  };
  std::vector<Coverage> coverage;
  /// The expected and the predicted score of each row.
  std::vector<std::pair<double, double>> scores;
  /// Whether the predicted ones are cosines, which have a scale of their own.
  bool predicts_cosines = false;
  /// The most confident ones, in descending order.
  std::vector<Mistake> mistakes;
  /// Whether their `expected` and `predicted` quote the data, and so must not be published.
  bool labels_are_private = false;

  /// With TextTask::keep_outputs, the logits and their labels, in parts. There is a row for each
  /// example, or for each of the `words` that each example has.
  struct Outputs {
    std::vector<Tensor> logits;
    std::vector<Tensor> labels;
    std::vector<int64_t> words;
  } outputs;

  /// Adds a mistake if it is among the most confident.
  void add(const data::Example& example, Mistake mistake);
  bool would_keep(double confidence) const;

  /// The rows, the metrics and "per_class", as one line of JSON.
  std::string to_json() const;
};

}  // namespace tapegrad::tasks
