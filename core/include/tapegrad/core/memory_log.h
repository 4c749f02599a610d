#pragma once

#include <filesystem>
#include <memory>

namespace tapegrad {

/// Writes a line of TSV for each allocation, alias and release on any thread, until it is closed.
/// docs/profiling.md has the format.
class MemoryLog {
 public:
  explicit MemoryLog(const std::filesystem::path& path);
  /// Closes it, but cannot report a failed write.
  ~MemoryLog();

  /// Ends the file with the peak of live bytes and the arena's size. Throws if any write failed.
  void close();

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

}  // namespace tapegrad
