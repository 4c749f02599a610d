#pragma once

#include "tapegrad/data/examples.h"

namespace tapegrad::data {

constexpr size_t kMaxLabels = 10'000;

/// Equal for spellings of one label: "1" and "1.0", "TRUE" and "True", or accents composed or not.
std::string canonical_label(const std::string& label);

/// The distinct labels of `examples`, sorted, and as numbers if they all are. Two spellings of what
/// is probably one label, such as "Spam" and "spam" or "1" and "1.0", are an error, unless both are
/// `known`.
std::vector<std::string> distinct_labels(const Examples& examples,
                                         const std::vector<std::string>& known = {});

/// Throws if the distinct `labels` of training data are probably not its classes, but scores, marks
/// of missing values, several labels in one, or a stray row's cell. Users can still name them.
void require_likely_classes(const Examples& examples, const std::vector<std::string>& labels,
                            Target target, bool has_label_delimiter);

/// A model's classes, in the order of their ids.
struct Classes {
  std::vector<std::string> names;
  /// Whether training found and sorted them, in which case the user never chose their ids.
  bool from_data = false;

  /// Whether they are Transformers' LABEL_0, LABEL_1 and so on.
  bool are_placeholders() const;
};

/// Whether `examples` give class ids in place of names, as GLUE's files do: all their labels are
/// numbers, no class name is, and the classes are not `from_data`.
bool labels_are_ids(const Examples& examples, const Classes& classes);

/// The labels of `examples`, in order, if they can stand for classes that are only placeholders.
std::optional<Classes> names_for_placeholders(const Examples& examples, const Classes& classes);

/// The class id of each label of each example. Labels match by name, and numbers by value, unless
/// labels_are_ids or there are names_for_placeholders. Unknown labels are an error that gives their
/// lines.
std::vector<int64_t> label_ids(const Examples& examples, const Classes& classes);

/// "negative, positive", cut short if there are many.
std::string list_labels(const std::vector<std::string>& labels);

}  // namespace tapegrad::data
