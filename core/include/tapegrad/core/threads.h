#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

namespace tapegrad {

/// The number of threads that kernels use. It never changes a result.
int num_threads();
void set_num_threads(int count);
/// Sets the default, which any call of set_num_threads overrides.
void set_default_num_threads(int count);

/// The CPUs that this process may use: its affinity mask, capped by its cgroups' quotas. This is
/// the default for num_threads(). `root` is where to look for /proc and /sys.
int available_cpus(const std::filesystem::path& root = "/");
/// The smallest CPU quota of the process's cgroups, or infinity. All processes in a cgroup share
/// it.
double cpu_quota(const std::filesystem::path& root = "/");

/// While it lives, this thread calls `poll` between the tasks of its parallel loops. An exception
/// from `poll` abandons the loop and reaches the caller, which is how Ctrl-C ends a long
/// computation.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  std::function<void()> poll_;
  const std::function<void()>* outer_;
};

/// Calls the current InterruptScope's `poll`, if there is one. For code that waits outside a
/// parallel loop.
void poll_interrupt();

namespace detail {
void run_tasks(int64_t count, int threads, const void* task,
               void (*call)(const void* task, int64_t index, int worker));
}

/// A parallel loop for work that needs scratch space for each thread: in `body(begin, end,
/// worker)`, `worker` is below `threads`, and no two calls that run at once have the same `worker`.
template <class Body>
void parallel_for(int64_t count, int64_t grain, int threads, const Body& body) {
  const auto task = [&](int64_t index, int worker) {
    const int64_t begin = index * grain;
    body(begin, count - begin < grain ? count : begin + grain, worker);
  };
  detail::run_tasks((count + grain - 1) / grain, threads, &task,
                    [](const void* erased, int64_t index, int worker) {
                      (*static_cast<decltype(&task)>(erased))(index, worker);
                    });
}

/// Calls `body(begin, end)` on consecutive ranges of `grain` items, in parallel. The ranges do not
/// depend on the thread count, so neither does anything computed from them. An exception from
/// `body` reaches the caller.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  parallel_for(count, grain, num_threads(),
               [&](int64_t begin, int64_t end, int /*worker*/) { body(begin, end); });
}

}  // namespace tapegrad
