#pragma once

#include <filesystem>
#include <vector>

namespace tapegrad {

/// The folders of this process's cgroups and of their ancestors, whose limits all bind it. `root`
/// is where to look for /proc and /sys.
std::vector<std::filesystem::path> cgroup_folders(const std::filesystem::path& root);

}  // namespace tapegrad
