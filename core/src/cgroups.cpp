#include "cgroups.h"

#include <fstream>
#include <string>

namespace tapegrad {

namespace fs = std::filesystem;

std::vector<fs::path> cgroup_folders(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    folders.push_back(root / "sys/fs/cgroup" / controllers);
    for (const fs::path& name : fs::path(path).relative_path()) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

}  // namespace tapegrad
