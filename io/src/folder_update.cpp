#include "tapegrad/io/folder_update.h"

#include <set>

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/folder_lock.h"
#include "tapegrad/io/output_guard.h"
#include "temporary.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCommittedUpdate = ".tapegrad-update";
/// In an update, an empty NAME.remove stands for the removal of NAME.
constexpr const char* kRemovalMark = ".remove";

/// It is held only while files are moved, so it is worth waiting for.
FolderLock lock_for_update(const fs::path& folder) {
  return FolderLock(folder, ".tapegrad-update.lock", std::chrono::minutes(1));
}

/// Those in subfolders too, by their paths within `folder`.
std::set<fs::path> file_names_in(const fs::path& folder) {
  std::set<fs::path> names;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(folder, error)) {
    if (!entry.is_directory()) names.insert(entry.path().lexically_relative(folder));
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
      const fs::path file = (folder / name).replace_extension();
      remove_file(file);
      std::error_code not_empty;
      if (name.has_parent_path()) fs::remove(file.parent_path(), not_empty);
      sync_to_disk(file_exists(file.parent_path()) ? file.parent_path() : folder);
      remove_file(update / name);
    } else {
      create_folder((folder / name).parent_path());
      rename_file(update / name, folder / name);
    }
  }
  if (has_config) rename_file(update / kModelConfigFile, folder / kModelConfigFile);
  std::error_code error;
  fs::remove_all(update, error);
  if (error) fail_on(update, "remove", error);
}

}  // namespace

FolderUpdate::FolderUpdate(fs::path folder) : folder_(std::move(folder)) {
  require_outside_hub_cache(folder_);
  staging_ = new_temporary_in(folder_);
  create_folder(staging_);
  lock_ = std::make_unique<File>(staging_);
  lock_->try_lock();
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
    require<IoError>(!name.has_parent_path() || !fs::is_symlink(folder_ / *name.begin(), ignored),
                     "{}: cannot write: its folder is a link", folder_ / name);
    if (fs::is_regular_file(old)) fs::permissions(staging_ / name, old.permissions(), ignored);
  }
  FolderLock lock = lock_for_update(folder_);
  if (file_exists(folder_ / kCommittedUpdate)) move_into_place(folder_);
  rename_file(staging_, folder_ / kCommittedUpdate);
  move_into_place(folder_);
  lock.release();
}

void finish_folder_update(const fs::path& folder) {
  if (!file_exists(folder / kCommittedUpdate)) return;
  FolderLock lock = lock_for_update(folder);
  if (file_exists(folder / kCommittedUpdate)) move_into_place(folder);
  lock.release();
}

}  // namespace tapegrad::io
