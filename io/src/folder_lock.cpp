#include "tapegrad/io/folder_lock.h"

#include <sstream>
#include <thread>

#include "file.h"
#include "owner.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// The first signature in a lock file whose owner may be alive. Empty if there is none.
std::string first_signature(const File& file) {
  std::istringstream signatures(file.read(0, file.size()));
  for (std::string tag; signatures >> tag;) {
    if (owner_of(tag) != Owner::kDead) return tag;
  }
  return {};
}

bool is_first_to_sign(const File& file) {
  if (!first_signature(file).empty()) return false;
  const std::string tag = new_owner_tag();
  append_to_file(file.path(), tag + '\n');
  return first_signature(file) == tag;
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder, const std::string& name,
                       std::chrono::seconds patience)
    : path_(folder / name) {
  create_folder(folder);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (std::string advice; !(advice = try_to_acquire()).empty();) {
    require<IoError>(std::chrono::steady_clock::now() < deadline,
                     "{} is in use by another process; {}", folder, advice);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

FolderLock::~FolderLock() {
  std::error_code ignored;
  if (file_) fs::remove(path_, ignored);
}

void FolderLock::release() {
  const std::unique_ptr<File> held = std::move(file_);
  if (held) remove_file(path_);
}

std::string FolderLock::try_to_acquire() {
  while (!file_) {
    auto file = std::make_unique<File>(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
    const LockResult lock = file->try_lock();
    if (lock == LockResult::kHeldByAnother) return "wait for it to end or choose another folder";
    if (lock == LockResult::kUnsupported && !is_first_to_sign(*file)) {
      return fmt::format("wait for it to end, or if it was killed on another host, delete {}",
                         path_);
    }
    // The last holder removes the file, and may have done so since it was opened here.
    if (file->is_still_at(path_)) file_ = std::move(file);
  }
  return {};
}

}  // namespace tapegrad::io
