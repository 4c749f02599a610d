#include "tapegrad/core/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <cmath>
#include <exception>
#include <fstream>
#include <limits>
#include <string>
#include <utility>

#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// The quota of one cgroup folder, in CPUs. No quota is written "max" in version 2, -1 in
/// version 1.
double quota_of(const fs::path& cgroup) {
  double quota = 0;
  double period = 0;
  std::ifstream(cgroup / "cpu.max") >> quota >> period;
  std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
  std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

/// The tightest quota among this process's cgroups and their ancestors.
double cgroup_quota(const fs::path& root) {
  double quota = kUnlimited;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    fs::path cgroup = root / "sys/fs/cgroup" / controllers;
    quota = std::min(quota, quota_of(cgroup));
    for (const fs::path& name : fs::path(path).relative_path()) {
      quota = std::min(quota, quota_of(cgroup /= name));
    }
  }
  return quota;
}

std::atomic<int>& thread_count() {
  static std::atomic<int> count = available_cpus();
  return count;
}

thread_local const std::function<void()>* interrupt_poll = nullptr;

/// A forked child would wait for ever for OpenMP's threads, which it does not have. So they are let
/// go before a fork, and start again when needed.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

int available_cpus(const fs::path& root) {
  return static_cast<int>(std::min<double>(omp_get_num_procs(), std::ceil(cgroup_quota(root))));
}

int num_threads() { return thread_count(); }

void set_num_threads(int count) {
  constexpr int kMostThreads = 1024;
  require(count >= 1 && count <= kMostThreads, "the thread count must be from 1 to {}, got {}",
          kMostThreads, count);
  thread_count() = count;
}

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(interrupt_poll, &poll_)) {}

InterruptScope::~InterruptScope() { interrupt_poll = outer_; }

void detail::run_tasks(int64_t count, const void* task, void (*call)(const void*, int64_t)) {
  const auto run = [&](int64_t index) {
    if (count > 1 && interrupt_poll != nullptr) (*interrupt_poll)();
    call(task, index);
  };
  if (count <= 1 || num_threads() == 1 || omp_in_parallel() != 0) {
    for (int64_t index = 0; index < count; ++index) run(index);
    return;
  }

  std::atomic<bool> failed = false;
  std::exception_ptr error;
#pragma omp parallel for schedule(dynamic) num_threads(num_threads())
  for (int64_t index = 0; index < count; ++index) {
    try {
      if (!failed) run(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace tapegrad
