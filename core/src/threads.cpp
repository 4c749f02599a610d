#include "tapegrad/core/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <cmath>
#include <exception>
#include <fstream>
#include <limits>
#include <utility>

#include "cgroups.h"
#include "observer.h"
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
  double cpus = omp_get_num_procs();
  for (const fs::path& cgroup : cgroup_folders(root)) cpus = std::min(cpus, quota_of(cgroup));
  return static_cast<int>(std::ceil(cpus));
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

void detail::run_tasks(int64_t count, int threads, const void* task,
                       void (*call)(const void* task, int64_t index, int worker)) {
  const auto run = [&](int64_t index, int worker) {
    if (count > 1 && interrupt_poll != nullptr) (*interrupt_poll)();
    call(task, index, worker);
  };
  if (count <= 1 || threads == 1 || omp_in_parallel() != 0) {
    for (int64_t index = 0; index < count; ++index) run(index, 0);
    return;
  }

  std::atomic<bool> failed = false;
  std::exception_ptr error;
  const OpRun* const op = is_observed() ? running_op() : nullptr;
#pragma omp parallel num_threads(threads)
  {
    const int worker = omp_get_thread_num();
    const bool reports = op != nullptr && worker > 0;
    const Moment start = reports ? now() : Moment();
#pragma omp for schedule(dynamic) nowait
    for (int64_t index = 0; index < count; ++index) {
      try {
        if (!failed) run(index, worker);
      } catch (...) {
        if (!failed.exchange(true)) error = std::current_exception();
      }
    }
    if (reports)
      notify([&](Observer& observer) { observer.on_work(worker, op->name, start, now()); });
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace tapegrad
