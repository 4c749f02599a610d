#pragma once

#include "example_source.h"

namespace tapegrad::data {

bool has_all(const io::TableReader& table, const Names& names);

/// Which columns of a table hold what.
struct Columns {
  /// Throws, naming the option that settles it, if the table leaves a doubt.
  Columns(const io::TableReader& table, const Request& request);

  /// Such as: the text from "text" and the label from "label"; not "date"
  std::string summary(const Names& names) const;

  std::vector<size_t> texts;
  /// One, or several that hold 0 or 1. None if labels are not read.
  std::vector<size_t> labels;
  std::optional<size_t> id;
  /// Prodigy's verdict on a label: "accept", "reject" or "ignore".
  std::optional<size_t> verdict;
};

/// The end of a summary, which names the columns that are not `used`.
std::string unused_columns(const Names& names, const std::vector<size_t>& used);

}  // namespace tapegrad::data
