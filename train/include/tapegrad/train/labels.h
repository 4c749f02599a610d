#pragma once

#include "tapegrad/train/examples.h"

namespace tapegrad::train {

/// The distinct labels of `examples`, sorted, and as numbers if they all are. Two spellings of what
/// is probably one label, such as "Spam" and "spam" or "1" and "1.0", are an error.
std::vector<std::string> distinct_labels(const Examples& examples);

/// Whether `examples` give positions in `labels` instead of names, as GLUE's files do: all are
/// whole numbers in range, and no label of the model is itself a number.
bool labels_are_ids(const Examples& examples, const std::vector<std::string>& labels);

/// Each example's position in `labels`, matched by name unless labels_are_ids. An unknown label is
/// an error that gives its line.
std::vector<int64_t> label_ids(const Examples& examples, const std::vector<std::string>& labels);

/// "negative, positive", cut short if there are many.
std::string list_labels(const std::vector<std::string>& labels);

}  // namespace tapegrad::train
