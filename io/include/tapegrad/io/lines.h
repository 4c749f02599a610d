#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tapegrad/io/data_file.h"

namespace tapegrad::io {

class TextInput;

/// The limit on a line, and on a row of a table however many lines it has.
constexpr size_t kMaxLineBytes = size_t{64} << 20;

/// The lines of a text, as UTF-8. They may end in LF, CRLF or CR. A byte order mark is dropped.
class LineReader {
 public:
  /// `encoding` is a name that iconv knows, or empty for UTF-8.
  explicit LineReader(const DataFile& file, const std::string& encoding = {});
  /// Hands over each line as soon as it has arrived, so the LF of a CRLF may be left out.
  static LineReader standard_input(const std::string& encoding = {});

  ~LineReader();
  LineReader(LineReader&&) noexcept;
  LineReader& operator=(LineReader&&) noexcept;

  /// The next line with its ending, valid until the next call. Throws, with `file:line:`, if it is
  /// not text in the encoding or is longer than the limit.
  std::optional<std::string_view> next();
  /// The same, but a long line comes in parts of whole characters, and so needs no limit.
  std::optional<std::string_view> next_part();

  /// The number of the last line returned, from 1.
  int64_t number() const { return number_; }
  /// The file, or "standard input".
  const std::filesystem::path& path() const;

 private:
  explicit LineReader(std::unique_ptr<TextInput> input);

  std::string_view take_part();
  bool read_more();

  std::unique_ptr<TextInput> input_;
  std::string buffer_;
  size_t consumed_ = 0;
  std::string long_line_;
  int64_t number_ = 0;
  bool inside_line_ = false;
  bool after_carriage_return_ = false;
};

std::string_view without_line_ending(std::string_view line);

}  // namespace tapegrad::io
