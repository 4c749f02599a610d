#pragma once

#include "example_source.h"

namespace tapegrad::data {

bool has_all(const io::TableReader& table, const Names& names);

/// Whether its columns are evidently anchors and their positives.
bool has_positives(const io::TableReader& table);

/// Which columns of a table hold what.
struct Columns {
  /// Throws, naming the option that settles it, if the table leaves a doubt.
  Columns(const io::TableReader& table, const Request& request);

  /// Such as: the text from "text" and the label from "label"; not "date"
  std::string summary(const Names& names) const;

  std::vector<size_t> texts;
  std::vector<size_t> negatives;
  /// One, or several that hold 0 or 1. None if labels are not read.
  std::vector<size_t> labels;
  std::optional<size_t> id;
  /// Prodigy's verdict on a label: "accept", "reject" or "ignore".
  std::optional<size_t> verdict;

 private:
  /// The text columns after the second, or if none were named, those with the usual names.
  void find_negatives(const io::TableReader& table, const ColumnOptions& options);
};

/// The end of a summary, which names the columns that are not `used`.
std::string unused_columns(const Names& names, const std::vector<size_t>& used);

}  // namespace tapegrad::data
