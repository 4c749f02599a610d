#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

/// Counts the rows that a reader skipped or repaired, and keeps the first few of their lines.
class RowNotes {
 public:
  /// `what` has a place for the count and one for a plural's s: "skipped {} blank row{}". It must
  /// outlive this.
  void add(std::string_view what, int64_t line);

  /// Such as "train.csv: skipped 2 blank rows (lines 4, 9)".
  std::vector<std::string> messages(const std::string& source) const;

 private:
  struct Rows {
    int64_t count = 0;
    std::vector<int64_t> first_lines;
  };
  std::map<std::string_view, Rows> rows_;
};

}  // namespace tapegrad::io
