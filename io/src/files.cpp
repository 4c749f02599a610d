#include "tapegrad/io/files.h"

#include <random>

#include "file.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".tapegrad-unfinished-";

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// A writer locks its temporary before the first write and until the rename, so one that has
/// content and no lock has lost its writer.
void remove_abandoned_temporaries(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().native().starts_with(kTemporaryPrefix)) continue;
    try {
      const File file(entry.path(), O_WRONLY);
      if (file.size() > 0 && file.try_lock()) fs::remove(entry.path(), ignored);
    } catch (const IoError&) {
      continue;  // It was committed meanwhile, or is another user's.
    }
  }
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

AtomicFile::AtomicFile(fs::path destination) : destination_(std::move(destination)) {
  const fs::path folder = folder_of(destination_);
  std::error_code ignored;
  const fs::file_status old = fs::status(destination_, ignored);
  // /dev/stdout can lead to an ordinary file, and root is allowed to replace the link.
  require<IoError>((!fs::exists(old) || fs::is_regular_file(old)) && folder != "/dev",
                   "{}: cannot write: it is a folder, a pipe or a device, not a file",
                   destination_);
  create_folder(folder);
  remove_abandoned_temporaries(folder);

  std::random_device random;
  temporary_ = folder / fmt::format("{}{:08x}{:08x}", kTemporaryPrefix, random(), random());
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

void AtomicFile::commit() {
  file_->sync();
  std::error_code error;
  fs::rename(temporary_, destination_, error);
  if (error) fail_on(destination_, "replace", error);
  File(folder_of(destination_), O_RDONLY | O_DIRECTORY).sync();
}

FolderLock::FolderLock(const fs::path& folder) {
  create_folder(folder);
  folder_ = std::make_unique<File>(folder, O_RDONLY | O_DIRECTORY);
  require<IoError>(folder_->try_lock(),
                   "{} is in use by another process; wait for it to end or choose another folder",
                   folder);
}

FolderLock::~FolderLock() = default;

}  // namespace tapegrad::io
