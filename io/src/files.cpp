#include "tapegrad/io/files.h"

#include "file.h"
#include "tapegrad/core/require.h"
#include "temporary.h"

namespace tapegrad::io {

namespace {

namespace fs = std::filesystem;

/// Such as /dev/stdout, or a link to it. These can lead to an ordinary file, and can be replaced.
bool leads_through_device(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMaxLinks && !error; ++links) {
    const fs::path folder = fs::weakly_canonical(folder_of(path), error);
    if (folder == "/dev" || folder.native().starts_with("/proc/")) return true;
    path = folder / fs::read_symlink(path, error);
  }
  return false;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file(path);
  return file.read(0, file.size());
}

void write_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

void append_to_file(const fs::path& path, std::string_view content) {
  const File file(path, O_WRONLY | O_CREAT | O_APPEND);
  file.write(file.size(), content);
}

void sync_to_disk(const fs::path& path) { File(path).sync(); }

void rename_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) fail_on(to, "replace", error);
  sync_to_disk(folder_of(to));
}

void remove_file(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  if (error) fail_on(path, "remove", error);
}

AtomicFile::AtomicFile(fs::path destination) : destination_(std::move(destination)) {
  const fs::path folder = folder_of(destination_);
  std::error_code ignored;
  const fs::file_status old = fs::status(destination_, ignored);
  require<IoError>(
      (!fs::exists(old) || fs::is_regular_file(old)) && !leads_through_device(destination_),
      "{}: cannot write: it is a folder, a pipe or a device, not a file", destination_);
  temporary_ = new_temporary_in(folder);
  file_ = std::make_unique<File>(temporary_, O_WRONLY | O_CREAT | O_EXCL, destination_);
  file_->try_lock();
  if (fs::is_regular_file(fs::symlink_status(destination_, ignored))) {
    fs::permissions(temporary_, old.permissions(), ignored);
  }
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::write(std::string_view bytes) {
  file_->write(size_, bytes);
  size_ += std::ssize(bytes);
}

void AtomicFile::overwrite(int64_t offset, std::string_view bytes) {
  require<IndexError>(offset >= 0 && offset <= size_ - std::ssize(bytes),
                      "{}: cannot overwrite {} bytes at {}: only {} were written", destination_,
                      bytes.size(), offset, size_);
  file_->write(offset, bytes);
}

void AtomicFile::sync() const { file_->sync(); }

void AtomicFile::commit() {
  sync();
  rename_file(temporary_, destination_);
}

}  // namespace tapegrad::io
