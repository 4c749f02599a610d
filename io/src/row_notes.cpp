#include "tapegrad/io/row_notes.h"

#include <fmt/format.h>

namespace tapegrad::io {

void RowNotes::add(std::string_view what, int64_t line) {
  constexpr int64_t kLinesShown = 5;
  Rows& rows = rows_[what];
  if (++rows.count <= kLinesShown) rows.first_lines.push_back(line);
}

std::vector<std::string> RowNotes::messages(const std::string& source) const {
  std::vector<std::string> messages;
  messages.reserve(rows_.size());
  for (const auto& [what, rows] : rows_) {
    const char* plural = rows.count == 1 ? "" : "s";
    messages.push_back(fmt::format("{}: {} (line{} {}{})", source,
                                   fmt::format(fmt::runtime(what), rows.count, plural), plural,
                                   fmt::join(rows.first_lines, ", "),
                                   rows.count > std::ssize(rows.first_lines) ? ", ..." : ""));
  }
  return messages;
}

}  // namespace tapegrad::io
