#include "temporary.h"

#include <chrono>
#include <random>

#include "file.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".tapegrad-unfinished-";

void remove_if_abandoned(const fs::path& path) try {
  const bool may_be_about_to_be_locked =
      fs::is_empty(path) &&
      fs::file_time_type::clock::now() - fs::last_write_time(path) < std::chrono::minutes(1);
  if (may_be_about_to_be_locked) return;
  // NFS locks a file only through a descriptor that can write.
  const File temporary(path, fs::is_directory(path) ? O_RDONLY : O_WRONLY);
  if (temporary.try_lock()) fs::remove_all(path);
} catch (const std::runtime_error&) {
  return;  // It was committed meanwhile, or is another user's.
}

}  // namespace

fs::path new_temporary_in(const fs::path& folder) {
  create_folder(folder);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().native().starts_with(kTemporaryPrefix)) {
      remove_if_abandoned(entry.path());
    }
  }
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}", kTemporaryPrefix, random(), random());
}

}  // namespace tapegrad::io
