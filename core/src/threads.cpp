#include "tapegrad/core/threads.h"

#include <sched.h>

#include <atomic>
#include <cmath>
#include <exception>
#include <fstream>
#include <limits>
#include <utility>
#include <vector>

#include "cgroups.h"
#include "observer.h"
#include "pool.h"
#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxThreads = CPU_SETSIZE;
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

int cpus_in_affinity_mask() {
  cpu_set_t mask;  // Too small only beyond the most threads that we use.
  return sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask) : kMaxThreads;
}

std::atomic<int>& default_thread_count() {
  static std::atomic<int> count = available_cpus();
  return count;
}

std::atomic<int> chosen_thread_count = 0;

int checked_thread_count(int count) {
  require(count >= 1 && count <= kMaxThreads, "the thread count must be from 1 to {}, got {}",
          kMaxThreads, count);
  return count;
}

thread_local const std::function<void()>* interrupt_poll = nullptr;

/// A worker's share of a loop's tasks. It starts with those, so that from one op to the next it
/// meets the same part of a tensor, in its own cache. Then it helps with the other shares.
struct alignas(64) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

}  // namespace

int available_cpus(const fs::path& root) {
  return static_cast<int>(std::ceil(std::min<double>(cpus_in_affinity_mask(), cpu_quota(root))));
}

double cpu_quota(const fs::path& root) {
  double cpus = kUnlimited;
  for (const fs::path& cgroup : cgroup_folders(root)) cpus = std::min(cpus, quota_of(cgroup));
  return cpus;
}

int num_threads() { return chosen_thread_count > 0 ? chosen_thread_count : default_thread_count(); }

void set_num_threads(int count) { chosen_thread_count = checked_thread_count(count); }

void set_default_num_threads(int count) { default_thread_count() = checked_thread_count(count); }

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(interrupt_poll, &poll_)) {}

InterruptScope::~InterruptScope() { interrupt_poll = outer_; }

void poll_interrupt() {
  if (interrupt_poll != nullptr) (*interrupt_poll)();
}

void detail::run_tasks(int64_t count, int threads, const void* task,
                       void (*call)(const void* task, int64_t index, int worker)) {
  const auto run = [&](int64_t index, int worker) {
    if (count > 1) poll_interrupt();
    call(task, index, worker);
  };
  if (count <= 1 || threads == 1) {
    for (int64_t index = 0; index < count; ++index) run(index, 0);
    return;
  }

  std::vector<Share> shares(std::min<int64_t>(threads, count));
  const int64_t share_count = std::ssize(shares);
  for (int64_t i = 0; i < share_count; ++i) {
    shares[i].next = count * i / share_count;
    shares[i].end = count * (i + 1) / share_count;
  }
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  const OpRun* const op = is_observed() ? running_op() : nullptr;
  const auto take_tasks = [&](int worker) {
    try {
      const Moment start = op != nullptr ? now() : Moment();
      bool has_worked = false;
      for (int64_t i = 0; i < share_count; ++i) {
        Share& share = shares[(worker + i) % share_count];
        while (!failed && share.next < share.end) {
          const int64_t index = share.next++;
          if (index >= share.end) break;
          has_worked = true;
          run(index, worker);
        }
      }
      if (op != nullptr && worker > 0 && has_worked)
        notify([&](Observer& observer) { observer.on_work(worker, op->name, start, now()); });
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };
  run_with_helpers(threads, std::cref(take_tasks));
  if (error) std::rethrow_exception(error);
}

}  // namespace tapegrad
