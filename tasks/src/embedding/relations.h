#pragma once

#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

/// What the columns of an embedding task's file say.
enum class Form {
  kTexts,    ///< Nothing: the texts are for a teacher.
  kClasses,  ///< Texts of one class are alike.
  kScores,   ///< How alike the two texts of a pair are.
  kPairs,    ///< An anchor is like its positive, and unlike any negatives.
};

Form form_of(const Examples& examples);
/// The model never names a class, so spellings of a label that differ by case count as one.
std::string class_of(const Example& example);

/// Which prompt a text gets.
enum class Role { kPlain, kQuery, kDocument };

/// How the rows of an embedding Dataset relate their texts. Each text is one input for each role
/// that it has. A row's Targets list its inputs in `positions`: the anchor, any positive, and any
/// negatives. Its one class is its group: the rows that have its anchor, or its label.
struct Relations {
  /// Fills the `targets`. `texts` gets each input's text, which lives as long as the examples.
  Relations(const Examples& examples, std::vector<Targets>& targets,
            std::vector<std::string_view>& texts);

  static const Relations& of(const Dataset& data) {
    return std::any_cast<const Relations&>(data.relations);
  }

  /// Whether an input is the row's anchor again, or is known to be like it.
  bool is_alike(const Targets& row, int64_t input) const;

  Form form;
  /// For each input, its role, and the first input that has the same text.
  std::vector<Role> roles;
  std::vector<int64_t> originals;
  /// For each group, the originals of its positives or members, in ascending order.
  std::vector<std::vector<int64_t>> groups;
  /// A teacher's vector for each input.
  Tensor taught;
};

inline bool has_negatives(const Targets& row) { return row.positions.size() > 2; }

/// The texts that some rows put through the model in one step.
struct Lineup {
  /// A row that has a class gets a positive, which depends on the random state's seed and step, and
  /// so not on the batches.
  Lineup(const Dataset& data, Rows chosen);

  int64_t size() const { return std::ssize(rows); }
  /// How many texts row `i` has.
  int64_t width(int64_t i) const { return starts[i + 1] - starts[i]; }

  std::vector<const Targets*> rows;
  /// Row after row. Those of row `i` begin at `starts[i]`.
  std::vector<int64_t> inputs;
  std::vector<int64_t> starts{0};
};

}  // namespace tapegrad::tasks
