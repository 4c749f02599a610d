#include "distributed/host.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#include "tapegrad/core/threads.h"

namespace tapegrad::train {
namespace {

/// mpirun hands its options on in the environment.
bool is_bound_by_default() {
  const char* mapping = std::getenv("OMPI_MCA_rmaps_base_mapping_policy");
  return has_variable("OMPI_MCA_orte_bound_at_launch") &&
         (mapping == nullptr || strcasestr(mapping, "pe=") == nullptr) &&
         std::ranges::none_of(
             std::array{"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
                        "OMPI_MCA_hwloc_base_cpu_set", "OMPI_MCA_rmaps_base_cpus_per_rank",
                        "OMPI_MCA_orte_rankfile", "OMPI_MCA_rmaps_rank_file_path"},
             has_variable);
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
    auto& [socket, core, number] = places.emplace_back(std::array{0, 0, cpu});
    const std::string topology = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
    std::ifstream(topology + "physical_package_id") >> socket;
    std::ifstream(topology + "core_cpus_list") >> core;  // The first of them.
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

void take_share_of_cpus(std::span<const cpu_set_t> affinities, int local_rank) {
  const int64_t ranks = std::ssize(affinities);
  const cpu_set_t& own = affinities[local_rank];
  int64_t cpus = 0;
  if (is_bound_by_default()) {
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
