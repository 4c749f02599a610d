#pragma once

#include <iconv.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "tapegrad/io/data_file.h"

namespace tapegrad::io {

/// A file or standard input, a block at a time, converted to UTF-8 if it has another encoding.
class TextInput {
 public:
  static constexpr size_t kBlockBytes = 1 << 16;

  /// No `file` means standard input.
  TextInput(std::optional<DataFile> file, std::string encoding);

  /// Appends what has arrived, or returns false at the end. A byte that cannot be converted ends
  /// the text with one that is not UTF-8, for the caller, who knows the line, to come upon.
  bool append_to(std::string& text);

  const std::filesystem::path& name() const { return name_; }
  const std::string& encoding() const { return encoding_; }
  bool is_file() const { return file_.has_value(); }

 private:
  struct CloseConverter {
    void operator()(iconv_t converter) const { ::iconv_close(converter); }
  };

  std::string read_block();
  void convert(std::string& text);

  std::filesystem::path name_;
  std::string encoding_;
  std::optional<DataFile> file_;
  int64_t size_ = 0;
  int64_t bytes_read_ = 0;
  std::unique_ptr<void, CloseConverter> converter_;
  /// The start of a character whose end is in the next block.
  std::string unconverted_;
  bool ended_ = false;
};

}  // namespace tapegrad::io
