#pragma once

#include "example_source.h"

namespace tapegrad::data {

/// Gathers sentences from a file that has a word on each line.
class WordSource : public ExampleSource {
 public:
  using ExampleSource::ExampleSource;

  std::optional<Example> next() final;

  /// Whether a line's fields are the names of columns.
  static bool is_header(const Names& fields, const ColumnOptions& options);

 protected:
  struct Line {
    int64_t number;
    Names fields;
    bool follows_blank;
  };

  /// Each has `width` fields, as passed to choose_columns.
  virtual std::optional<Line> next_line() = 0;

  /// Without `names`, the word is the first field and the tag the last.
  void choose_columns(const Names& names, size_t width);
  size_t word_column() const { return word_; }

 private:
  bool starts_sentence(const Line& line);
  void require_real_words(const Names& words, int64_t line);

  size_t word_ = 0;
  std::optional<size_t> tag_;
  std::optional<size_t> sentence_;
  std::string sentence_id_;
  /// True until a sentence has shown that an unnamed first field holds words.
  bool may_be_numbered_ = false;
  std::optional<Line> upcoming_;
  std::string name_ = request_.name();
  /// Of the sentence that is being read.
  Names words_;
  Names tags_;
};

}  // namespace tapegrad::data
