#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace tapegrad::io {

class File;

/// Replaces several files of a model folder as one, so that new weights never lie beside old labels
/// or an old vocabulary. The folder's other files are left alone.
///
/// The files gather in a temporary folder. `commit` renames that folder, which is the commit point,
/// and then moves the files into place. Meanwhile the folder has no config.json, so that no program
/// takes it for a model; if the process dies there, finish_folder_update does the rest.
class FolderUpdate {
 public:
  explicit FolderUpdate(std::filesystem::path folder);
  ~FolderUpdate();
  FolderUpdate(const FolderUpdate&) = delete;
  FolderUpdate& operator=(const FolderUpdate&) = delete;

  const std::filesystem::path& folder() const { return folder_; }

  /// Where to write the new content of the file `name`, with write_file or an AtomicFile. The name
  /// may lead into a subfolder.
  std::filesystem::path operator/(const std::string& name) const { return staging_ / name; }
  void remove(const std::string& name) const;

  void commit() const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path staging_;
  std::unique_ptr<File> lock_;
};

/// Completes an update that was committed and then cut short, or waits for one that is under way.
void finish_folder_update(const std::filesystem::path& folder);

}  // namespace tapegrad::io
