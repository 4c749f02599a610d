#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tapegrad::io {

class File;

std::string read_file(const std::filesystem::path& path);

/// Writes `content` through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view content);

/// For a log. A kill may leave a part of `content`, and a power cut all that was not synced.
void append_to_file(const std::filesystem::path& path, std::string_view content);

/// Returns once a file's content, or a folder's list of names, would outlast a power cut.
void sync_to_disk(const std::filesystem::path& path);

/// Renames in one step, over any file at `to`, and syncs the new name.
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// A missing file is not an error.
void remove_file(const std::filesystem::path& path);

/// A file that appears whole or not at all. The bytes go to a temporary beside the destination,
/// which `commit` syncs and renames; without that the destination stays as it was. A symbolic link
/// at the destination is replaced, never written through, since it may lead into the hub cache.
class AtomicFile {
 public:
  /// Creates any missing folders, and removes the temporary files that killed writers left beside
  /// the destination.
  explicit AtomicFile(std::filesystem::path destination);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Appends. There is no buffer: each call is a system call.
  void write(std::string_view bytes);
  /// Replaces bytes that were written before.
  void overwrite(int64_t offset, std::string_view bytes);
  int64_t size() const { return size_; }

  /// Waits for the disk now, which leaves `commit` little to wait for.
  void sync() const;
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  std::unique_ptr<File> file_;
  int64_t size_ = 0;
};

}  // namespace tapegrad::io
