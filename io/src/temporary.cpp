#include "temporary.h"

#include <chrono>

#include "file.h"
#include "owner.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".tapegrad-unfinished-";

void remove_if_abandoned(const fs::path& path) try {
  // NFS locks a file only through a descriptor that can write.
  if (is_abandoned(File(path, fs::is_directory(path) ? O_RDONLY : O_WRONLY))) fs::remove_all(path);
} catch (const std::runtime_error&) {
  return;  // It was committed meanwhile, or is another user's.
}

}  // namespace

bool is_abandoned(const File& temporary) {
  const fs::path& path = temporary.path();
  const Owner owner = owner_of(path.filename().native());
  if (owner == Owner::kDead) return true;

  std::error_code error;
  const auto idle = fs::file_time_type::clock::now() - fs::last_write_time(path, error);
  if (error) return false;
  // Some file systems grant a lock on each host, so there a free one proves little.
  if (owner == Owner::kElsewhere && idle < std::chrono::days(1)) return false;
  const bool may_be_about_to_be_locked =
      fs::is_empty(path, error) && idle < std::chrono::minutes(1);
  return !may_be_about_to_be_locked && temporary.try_lock() == LockResult::kAcquired;
}

fs::path new_temporary_in(const fs::path& folder) {
  create_folder(folder);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().native().starts_with(kTemporaryPrefix)) {
      remove_if_abandoned(entry.path());
    }
  }
  return folder / (std::string(kTemporaryPrefix) + new_owner_tag());
}

}  // namespace tapegrad::io
