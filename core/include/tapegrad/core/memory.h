#pragma once

#include <cstdint>
#include <filesystem>

namespace tapegrad {

/// The state of an arena. Tensors under 4 KiB, and mapped files, lie outside it.
struct MemoryStats {
  int64_t live_bytes = 0;
  int64_t peak_live_bytes = 0;
  /// The peak size of the arena.
  int64_t arena_bytes = 0;
};

/// The statistics of the arena behind host tensors, since the process began.
MemoryStats memory_stats();

/// The most that this process could ever have: the machine's memory and swap, capped by its
/// cgroups' limits. `root` is where to look for /proc and /sys.
int64_t memory_limit(const std::filesystem::path& root = "/");

/// For tests: fills each tensor with NaNs as it is released, so that a later read shows.
void poison_released_memory(bool on);

}  // namespace tapegrad
