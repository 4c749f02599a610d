#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tapegrad::io {

class File;

/// A user's file of data, which can be read any number of times. What comes through a pipe, or is
/// compressed with gzip or zip, is first copied to a temporary file that has no name.
class DataFile {
 public:
  enum class Format { kText, kJson, kWorkbook };

  /// "-" is standard input. A binary format that cannot be read is refused by its name.
  DataFile(const std::filesystem::path& path);  // NOLINT(google-explicit-constructor)
  /// Rows that a program holds in memory, as JSON Lines. Messages call them `name`.
  static DataFile from_rows(const std::string& name, std::string_view json_lines);

  const std::filesystem::path& name() const { return name_; }
  /// In lower case, and of the file inside if it was compressed: ".csv" for train.csv.gz.
  const std::string& extension() const { return extension_; }
  /// JSON is known by its extension, or without a table's extension by its first characters.
  Format format() const { return format_; }
  bool is_from_memory() const { return is_from_memory_; }
  const File& content() const { return *content_; }

 private:
  DataFile() = default;

  std::string first_bytes() const;
  void open_archive();

  std::filesystem::path name_;
  std::string extension_;
  Format format_ = Format::kText;
  bool is_from_memory_ = false;
  std::shared_ptr<const File> content_;
};

}  // namespace tapegrad::io
