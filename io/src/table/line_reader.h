#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "file.h"

namespace tapegrad::io {

/// The lines of a UTF-8 file, which may end in LF, CRLF or CR. A byte order mark is dropped.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path) : file_(path), size_(file_.size()) {}

  /// The next line with its ending, valid until the next call. Throws if it is not UTF-8.
  std::optional<std::string_view> next();

  /// Of the line that was returned last, from 1.
  int64_t number() const { return number_; }
  const std::filesystem::path& path() const { return file_.path(); }

 private:
  size_t find_line_end();
  bool read_more();

  File file_;
  int64_t size_;
  int64_t bytes_read_ = 0;
  std::string buffer_;
  size_t consumed_ = 0;
  int64_t number_ = 0;
};

std::string_view without_line_ending(std::string_view line);

}  // namespace tapegrad::io
