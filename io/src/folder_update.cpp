#include "tapegrad/io/folder_update.h"

#include <set>

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "temporary.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCommittedUpdate = ".tapegrad-update";
/// In an update, an empty NAME.remove stands for the removal of NAME.
constexpr const char* kRemovalMark = ".remove";

std::set<fs::path> file_names_in(const fs::path& folder) {
  std::set<fs::path> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    names.insert(entry.path().filename());
  }
  if (error) fail_on(folder, "open", error);
  return names;
}

/// Wherever this is cut short, it can be run again. The caller holds the update's lock.
void move_into_place(const fs::path& folder) {
  const fs::path update = folder / kCommittedUpdate;
  std::set<fs::path> names = file_names_in(update);
  const bool has_config = names.erase(kModelConfigFile) > 0;
  if (has_config) remove_file(folder / kModelConfigFile);
  sync_to_disk(folder);

  for (const fs::path& name : names) {
    if (name.extension() == kRemovalMark) {
      remove_file(folder / name.stem());
      sync_to_disk(folder);
      remove_file(update / name);
    } else {
      rename_file(update / name, folder / name);
    }
  }
  if (has_config) rename_file(update / kModelConfigFile, folder / kModelConfigFile);
  remove_file(update);
}

}  // namespace

FolderUpdate::FolderUpdate(fs::path folder)
    : folder_(std::move(folder)), staging_(new_temporary_in(folder_)) {
  create_folder(staging_);
  lock_ = std::make_unique<File>(staging_);
  lock_->lock();
  // The files that these replace may be private.
  std::error_code ignored;
  fs::permissions(staging_, fs::perms::owner_all, ignored);
}

FolderUpdate::~FolderUpdate() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

void FolderUpdate::remove(const std::string& name) const {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(folder_ / name, ignored))) return;
  write_file(staging_ / (name + kRemovalMark), "");
}

void FolderUpdate::commit() const {
  for (const fs::path& name : file_names_in(staging_)) {
    std::error_code ignored;
    const fs::file_status old = fs::symlink_status(folder_ / name, ignored);
    require<IoError>(!fs::is_directory(old), "{}: cannot write: it is a folder", folder_ / name);
    if (fs::is_regular_file(old)) fs::permissions(staging_ / name, old.permissions(), ignored);
  }
  finish_folder_update(folder_);
  rename_file(staging_, folder_ / kCommittedUpdate);
  move_into_place(folder_);
}

void finish_folder_update(const fs::path& folder) try {
  const File update(folder / kCommittedUpdate);
  update.lock();
  if (file_exists(update.path())) move_into_place(folder);
} catch (const FileNotFoundError&) {
  return;  // There is none, or another process has finished it.
}

}  // namespace tapegrad::io
