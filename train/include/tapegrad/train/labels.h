#pragma once

#include "tapegrad/models/bert_config.h"
#include "tapegrad/train/examples.h"

namespace tapegrad::train {

constexpr size_t kMaxLabels = 10'000;

/// The distinct labels of `examples`, sorted, and as numbers if they all are. Two spellings of what
/// is probably one label, such as "Spam" and "spam" or "1" and "1.0", are an error.
std::vector<std::string> distinct_labels(const Examples& examples);

/// Whether `examples` give positions in the model's list of labels, as GLUE's files do: theirs are
/// all numbers, and none of the model's is. Positions in a list that we sorted would be a guess.
bool labels_are_ids(const Examples& examples, const models::BertConfig& config);

/// The position in the model's list of each label of each example, matched by name, and numbers by
/// value, unless labels_are_ids. An unknown label is an error that gives its line.
std::vector<int64_t> label_ids(const Examples& examples, const models::BertConfig& config);

/// "negative, positive", cut short if there are many.
std::string list_labels(const std::vector<std::string>& labels);

}  // namespace tapegrad::train
