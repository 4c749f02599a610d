#pragma once

#include <fcntl.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace tapegrad::io {

/// Throws "`path`: cannot `action`: `error`", as a FileNotFoundError or an IoError.
[[noreturn]] void fail_on(const std::filesystem::path& path, std::string_view action,
                          std::error_code error);

/// False for a link that leads nowhere. Throws if there is no telling.
bool file_exists(const std::filesystem::path& path);

/// "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& file);

/// Creates `folder` and those above it, unless they exist, so that they outlast a power cut.
void create_folder(const std::filesystem::path& folder);

enum class LockResult : uint8_t { kAcquired, kHeldByAnother, kUnsupported };

/// An open file or folder. Every call does all that it was asked to, or throws.
class File {
 public:
  /// `flags` are those of open(2). Errors name `shown_as`, if given, in place of `path`.
  explicit File(const std::filesystem::path& path, int flags = O_RDONLY,
                const std::filesystem::path& shown_as = {});
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Throws for a folder or a pipe, which have no size to go by.
  int64_t size() const;

  /// Another descriptor, for a library that will close it.
  int duplicate() const;

  void read(int64_t offset, std::span<std::byte> destination) const;
  std::string read(int64_t offset, int64_t bytes) const;
  /// The first `bytes`, mapped until the last copy of the pointer is gone. Writes stay private.
  std::shared_ptr<std::byte> map(int64_t bytes) const;
  void write(int64_t offset, std::string_view bytes) const;
  void sync() const;

  /// flock(2), without waiting. NFS needs a file, not a folder, and one that is open for writing.
  LockResult try_lock() const;
  /// False once the file has been removed from the path by which it was opened, or replaced there.
  bool is_still_at(const std::filesystem::path& path) const;

 private:
  [[noreturn]] void fail_to(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace tapegrad::io
