#include "owner.h"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "tapegrad/io/digest.h"

namespace tapegrad::io {
namespace {

constexpr std::string_view kHostField = "host";

/// Equal for processes that see each other's ids: those of one boot and one PID namespace.
std::string host_prefix() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const std::filesystem::path pids = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  // Without /proc, no other process is known to share this one's host.
  if (boot.empty() || error) boot = std::to_string(std::random_device()());
  Digest digest(Digest::Algorithm::kSha256);
  digest.add(boot + pids.native());
  return fmt::format("{}{:.12}-", kHostField, digest.finish());
}

}  // namespace

std::string new_owner_tag() {
  return fmt::format("{}{}-{:08x}", host_prefix(), ::getpid(), std::random_device()());
}

Owner owner_of(std::string_view text) {
  const size_t start = text.find(kHostField);
  if (start == std::string_view::npos) return Owner::kUntagged;
  text.remove_prefix(start);
  const std::string host = host_prefix();
  if (!text.starts_with(host)) return Owner::kElsewhere;
  pid_t pid = 0;
  std::from_chars(text.data() + host.size(), text.data() + text.size(), pid);
  return pid > 0 && ::kill(pid, 0) != 0 && errno == ESRCH ? Owner::kDead : Owner::kAlive;
}

}  // namespace tapegrad::io
