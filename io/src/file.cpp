#include "file.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tapegrad/core/require.h"

namespace tapegrad::io {

namespace fs = std::filesystem;

void fail_on(const fs::path& path, std::string_view action, std::error_code error) {
  const std::string message = fmt::format("{}: cannot {}: {}", path, action, error.message());
  if (error == std::errc::no_such_file_or_directory) throw FileNotFoundError(message);
  throw IoError(message);
}

bool file_exists(const fs::path& path) {
  std::error_code error;
  const bool exists = fs::exists(path, error);
  if (error) fail_on(path, "open", error);
  return exists;
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (folder_of(folder) != folder) create_folder(folder_of(folder));
  fs::create_directory(folder, error);
  if (error) fail_on(folder, "create the folder", error);
  File(folder_of(folder)).sync();
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer. Files ignore the flag.
File::File(const fs::path& path, int flags, const fs::path& shown_as)
    : path_(shown_as.empty() ? path : shown_as),
      descriptor_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (descriptor_ < 0) fail_to((flags & O_CREAT) != 0 ? "create" : "open");
}

File::~File() { ::close(descriptor_); }

int64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_to("read");
  require<IoError>(S_ISREG(status.st_mode), "{} is a {}, not a file", path_,
                   S_ISDIR(status.st_mode) ? "folder" : "pipe or a device");
  return status.st_size;
}

int File::duplicate() const {
  const int copy = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail_to("open");
  return copy;
}

void File::read(int64_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count = ::pread(descriptor_, destination.data(), destination.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("read");
    require<IoError>(count > 0, "{}: cannot read: the file ends early, at byte {}", path_, offset);
    destination = destination.subspan(count);
    offset += count;
  }
}

std::string File::read(int64_t offset, int64_t bytes) const {
  std::string content(bytes, '\0');
  read(offset, std::as_writable_bytes(std::span(content)));
  return content;
}

std::shared_ptr<std::byte> File::map(int64_t bytes) const {
  void* start =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor_, 0);
  if (start == MAP_FAILED) fail_to("map");
  return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { ::munmap(mapped, bytes); }};
}

void File::write(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("write");
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::sync() const {
  // EINVAL means that the file system has nothing to sync, as some say of folders.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_to("write");
  // File systems over a network may write, and fail, only when a descriptor is closed. Closing a
  // copy asks them without giving up a lock.
  if (::close(::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)) != 0) fail_to("write");
}

LockResult File::try_lock() const {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return LockResult::kAcquired;
  return errno == EWOULDBLOCK ? LockResult::kHeldByAnother : LockResult::kUnsupported;
}

bool File::is_still_at(const fs::path& path) const {
  struct stat opened {};
  struct stat named {};
  if (::fstat(descriptor_, &opened) != 0) fail_to("read");
  return ::stat(path.c_str(), &named) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

void File::fail_to(std::string_view action) const {
  fail_on(path_, action, {errno, std::generic_category()});
}

}  // namespace tapegrad::io
