#include "distributed/host.h"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <vector>

#include "tapegrad/core/threads.h"

namespace tapegrad::train {
namespace {

/// Whether a mapping policy, such as "slot:PE=4", also binds.
bool maps_to_cpus(const char* policy) {
  return policy != nullptr &&
         std::ranges::any_of(std::array{"pe=", "pe-list", "rankfile"},
                             [&](const char* part) { return strcasestr(policy, part) != nullptr; });
}

pid_t parent_of(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  pid_t parent = 0;
  for (std::string word; status >> word && word != "PPid:";) {
  }
  status >> parent;
  return parent;
}

/// Those of the nearest mpirun among this process's ancestors.
std::vector<std::string> launcher_arguments() {
  for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
    std::ifstream command(fmt::format("/proc/{}/cmdline", process));
    std::vector<std::string> words;
    for (std::string word; std::getline(command, word, '\0');) words.push_back(word);
    const std::string name = words.empty() ? "" : std::filesystem::path(words[0]).stem();
    if (name == "prterun" || name == "mpirun" || name == "mpiexec") return words;
  }
  return {};
}

bool asks_for_binding(std::span<const std::string> arguments) {
  bool follows_map_by = false;
  for (const std::string& argument : arguments) {
    const auto is_option = [&](const std::string& name) {
      return argument.starts_with('-' + name) || argument.starts_with("--" + name);
    };
    if (std::ranges::any_of(std::array{"bind-to", "cpu-set", "cpu-list", "cpus-per-", "rankfile"},
                            is_option))
      return true;
    if ((follows_map_by || is_option("map-by")) && maps_to_cpus(argument.c_str())) return true;
    follows_map_by = is_option("map-by");
  }
  return false;
}

/// The socket and the core of a CPU.
std::array<int, 2> core_of(int cpu) {
  std::array<int, 2> core{};
  const std::string topology = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
  std::ifstream(topology + "physical_package_id") >> core[0];
  core[1] = cpu;
  std::ifstream(topology + "core_cpus_list") >> core[1];  // The first of them.
  return core;
}

/// Open MPI 4 says so. Version 5 does not, but only its own binding is to a single core.
bool is_bound_by_mpirun(const cpu_set_t& own) {
  if (has_variable("OMPI_MCA_orte_bound_at_launch")) return true;
  if (!has_variable("PRTE_LAUNCHED")) return false;
  std::set<std::array<int, 2>> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &own)) cores.insert(core_of(cpu));
  }
  return cores.size() == 1;
}

/// Those that this process's cgroup allows, by socket and core.
std::vector<int> cpus_of_host() {
  // The system cuts a mask down to what is allowed.
  const cpu_set_t before = affinity();
  cpu_set_t allowed;
  std::memset(&allowed, 0xFF, sizeof(allowed));
  sched_setaffinity(0, sizeof(allowed), &allowed);
  allowed = affinity();
  sched_setaffinity(0, sizeof(before), &before);

  std::vector<std::array<int, 3>> places;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const auto [socket, core] = core_of(cpu);
    places.push_back({socket, core, cpu});
  }
  std::ranges::sort(places);
  std::vector<int> cpus(places.size());
  std::ranges::transform(places, cpus.begin(), [](const auto& place) { return place[2]; });
  return cpus;
}

void bind_all_threads(std::span<const int> cpus) {
  cpu_set_t mask{};
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    sched_setaffinity(std::stoi(thread.path().filename()), sizeof(mask), &mask);
  }
}

}  // namespace

cpu_set_t affinity() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof(mask), &mask);
  return mask;
}

bool sees_binding_request() {
  constexpr std::array kBindings{"OMPI_MCA_hwloc_base_binding_policy",
                                 "OMPI_MCA_hwloc_base_cpu_list",
                                 "OMPI_MCA_hwloc_base_cpu_set",
                                 "OMPI_MCA_rmaps_base_cpus_per_rank",
                                 "OMPI_MCA_orte_rankfile",
                                 "OMPI_MCA_rmaps_rank_file_path",
                                 "PRTE_MCA_hwloc_default_binding_policy",
                                 "PRTE_MCA_hwloc_default_cpu_list"};
  // Version 4 hands its options on in the environment, and version 5 only its MCA parameters.
  return std::ranges::any_of(kBindings, has_variable) ||
         maps_to_cpus(std::getenv("OMPI_MCA_rmaps_base_mapping_policy")) ||
         maps_to_cpus(std::getenv("PRTE_MCA_rmaps_default_mapping_policy")) ||
         (has_variable("PRTE_LAUNCHED") && asks_for_binding(launcher_arguments()));
}

void take_share_of_cpus(std::span<const cpu_set_t> affinities, int local_rank,
                        bool binding_was_requested) {
  const int64_t ranks = std::ssize(affinities);
  const cpu_set_t& own = affinities[local_rank];
  int64_t cpus = 0;
  if (!binding_was_requested && is_bound_by_mpirun(own)) {
    const std::vector<int> all = cpus_of_host();
    cpus = std::ssize(all) / ranks;
    bind_all_threads(cpus > 0 ? std::span(all).subspan(local_rank * cpus, cpus) : all);
  } else {
    const auto overlaps = [&](cpu_set_t other) {
      CPU_AND(&other, &other, &own);
      return CPU_COUNT(&other) > 0;
    };
    cpus = CPU_COUNT(&own) / std::max<int64_t>(std::ranges::count_if(affinities, overlaps), 1);
  }
  const double quota = cpu_quota() / static_cast<double>(ranks);
  set_default_num_threads(
      static_cast<int>(std::max(std::min(static_cast<double>(cpus), quota), 1.0)));
}

}  // namespace tapegrad::train
