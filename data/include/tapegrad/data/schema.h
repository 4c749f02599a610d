#pragma once

#include <string>
#include <vector>

namespace tapegrad::data {

/// What an example's label is, and where an Example holds it.
enum class Target {
  kNone,
  kClass,    ///< In `label`.
  kClasses,  ///< Any number, in `labels`.
  kScore,    ///< A number, in `label`.
  kTags,     ///< One of `labels` for each word. `spans` locate the words in `text`.
  kAnswers,  ///< `text` is a question and `pair` its context, in which `spans` locate the answers
             ///< that `labels` spell.
  kSimilarity,  ///< A `pair` that belongs to the text, and any `negatives` that do not; or a pair
                ///< with a score in `label`; or a text with a class there.
};

/// The form of a task's data. It is all that the readers and samplers know of the task.
struct Schema {
  using Names = std::vector<std::string>;

  Target target = Target::kClass;
  /// The column names to look for if the user gives none. Each entry is one text or a pair, and a
  /// pair is preferred to one of its texts alone.
  std::vector<Names> text_columns{{"text"},
                                  {"sentence"},
                                  Names{"sentence1", "sentence2"},
                                  Names{"text", "text_pair"},
                                  Names{"text1", "text2"},
                                  Names{"text_a", "text_b"},
                                  Names{"premise", "hypothesis"},
                                  Names{"question1", "question2"},
                                  Names{"question", "sentence"},
                                  Names{"question", "text"},
                                  Names{"query", "text"},
                                  Names{"query", "passage"}};
  Names label_columns{"label", "labels"};
  /// Annotation tools' names, which count only if the file has none of those.
  Names other_label_columns{"cats"};
  /// Whether a file may be without any labels.
  bool may_lack_labels = false;
  /// Whether the first text of a pair is a query, whose rows belong together.
  bool has_queries = false;

  /// Single texts without labels: a column of a table, or the lines of any other file.
  static Schema plain_texts() { return {Target::kNone, {{"text"}, {"sentence"}}, {}}; }

  /// Texts that are alike or unlike.
  static Schema similar_texts() {
    Schema schema{.target = Target::kSimilarity,
                  .label_columns = {"label", "labels", "score"},
                  .other_label_columns = {},
                  .may_lack_labels = true,
                  .has_queries = true};
    for (const char* first : {"anchor", "query", "question"}) {
      for (const char* second : {"positive", "pos", "answer", "document", "context"})
        schema.text_columns.push_back({first, second});
    }
    return schema;
  }

  bool has_classes() const {
    return target == Target::kClass || target == Target::kClasses || target == Target::kTags;
  }
};

}  // namespace tapegrad::data
