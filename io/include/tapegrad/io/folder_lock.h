#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace tapegrad::io {

class File;

/// Keeps a second writer out of a folder, by a lock on a file in it: NFS shares the lock of a file
/// between hosts, but not that of a folder. The lock ends with the object or with the process.
///
/// Where the file system has no locks, each writer appends its host and process id to the file, and
/// the first that is not known to be dead holds the lock.
class FolderLock {
 public:
  /// Creates the folder if need be. Throws IoError if it is still locked after `patience`.
  explicit FolderLock(const std::filesystem::path& folder,
                      const std::string& name = ".tapegrad-lock",
                      std::chrono::seconds patience = {});
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  /// What the destructor does, but a failure is reported.
  void release();

 private:
  /// Empty on success, or else advice for the user.
  std::string try_to_acquire();

  std::filesystem::path path_;
  std::unique_ptr<File> file_;
};

}  // namespace tapegrad::io
