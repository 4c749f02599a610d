#pragma once

#include <pugixml.hpp>

#include "table/record_reader.h"

namespace tapegrad::io {

/// The rows of one sheet of an Excel workbook, without the blank ones. A record's line is its row
/// number, and all records are equally wide. The sheet is held in memory.
class SheetReader {
 public:
  /// An empty `name` means the first sheet that is visible.
  SheetReader(const DataFile& file, const std::string& name);

  const std::string& name() const { return name_; }
  std::optional<Record> next();
  void rewind_to(int64_t line);

 private:
  Record read_row();
  std::string text_of(pugi::xml_node cell) const;

  std::filesystem::path path_;
  std::string name_;
  std::vector<std::string> shared_strings_;
  pugi::xml_document sheet_;
  pugi::xml_node row_;
  int64_t line_ = 0;
  int64_t first_line_ = 1;
  size_t width_ = 0;
};

}  // namespace tapegrad::io
