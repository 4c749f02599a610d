#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "cgroups.h"
#include "tapegrad/core/memory.h"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max() / 2;

/// A limit's file may be missing, or say "max".
int64_t limit_in(const fs::path& file) {
  int64_t bytes = 0;
  return std::ifstream(file) >> bytes ? bytes : kUnlimited;
}

int64_t meminfo(const fs::path& root, std::string_view field) {
  std::ifstream file(root / "proc/meminfo");
  for (std::string word; file >> word;) {
    if (int64_t kibibytes = 0; word == field && file >> kibibytes) return kibibytes << 10;
  }
  return kUnlimited;
}

}  // namespace

int64_t memory_limit(const fs::path& root) {
  int64_t memory = meminfo(root, "MemTotal:");
  int64_t swap = meminfo(root, "SwapTotal:");
  int64_t both = kUnlimited;
  for (const fs::path& cgroup : cgroup_folders(root)) {
    memory = std::min(
        {memory, limit_in(cgroup / "memory.max"), limit_in(cgroup / "memory.limit_in_bytes")});
    swap = std::min(swap, limit_in(cgroup / "memory.swap.max"));
    both = std::min(both, limit_in(cgroup / "memory.memsw.limit_in_bytes"));
  }
  return std::min(memory + swap, both);
}

}  // namespace tapegrad
