#pragma once

#include "tapegrad/data/examples.h"

namespace tapegrad::data {

constexpr size_t kMaxLabels = 10'000;

/// The distinct labels of `examples`, sorted, and as numbers if they all are. Two spellings of what
/// is probably one label, such as "Spam" and "spam" or "1" and "1.0", are an error.
std::vector<std::string> distinct_labels(const Examples& examples);

/// A model's classes, in the order of their ids.
struct Classes {
  std::vector<std::string> names;
  /// Whether training found and sorted them, in which case the user never chose their ids.
  bool from_data = false;
};

/// Whether `examples` give class ids in place of names, as GLUE's files do: all their labels are
/// numbers, no class name is, and the classes are not `from_data`.
bool labels_are_ids(const Examples& examples, const Classes& classes);

/// The class id of each label of each example. Labels match by name, and numbers by value, unless
/// labels_are_ids. An unknown label is an error that gives its line.
std::vector<int64_t> label_ids(const Examples& examples, const Classes& classes);

/// "negative, positive", cut short if there are many.
std::string list_labels(const std::vector<std::string>& labels);

}  // namespace tapegrad::data
