#include "pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <mutex>
#include <thread>
#include <vector>

namespace tapegrad {
namespace {

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

/// A number that threads can wait on. They spin first, for longer than the gaps within a step.
class Signal {
 public:
  int value() const { return value_; }

  void add(int change) {
    value_ += change;
    if (sleepers_ > 0) syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  void wait_while(int value) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds kSpin(500);
    for (const auto end = Clock::now() + kSpin; value_ == value && Clock::now() < end;) relax();
    while (value_ == value) {
      ++sleepers_;
      syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, value, nullptr);
      --sleepers_;
    }
  }

 private:
  alignas(64) std::atomic<int> value_ = 0;  // It wraps around.
  std::atomic<int> sleepers_ = 0;
};

class Pool {
 public:
  using Work = std::function<void(int)>;

  bool try_lock() { return !busy_.exchange(true); }
  void unlock() { busy_ = false; }

  void run(int threads, const Work& work) {
    resize(threads - 1);
    work_ = &work;
    rounds_.add(1);
    work(0);
    // A helper counts itself in before it looks for work, so none can begin after this wait.
    work_ = nullptr;
    while (const int helping = helping_.value()) helping_.wait_while(helping);
  }

 private:
  void resize(int helpers) {
    if (helpers == std::ssize(helpers_)) return;
    last_worker_ = helpers;
    rounds_.add(1);
    for (; std::ssize(helpers_) > helpers; helpers_.pop_back()) helpers_.back().join();
    while (std::ssize(helpers_) < helpers) {
      helpers_.emplace_back(&Pool::help, this, static_cast<int>(helpers_.size()) + 1);
    }
  }

  void help(int worker) {
    while (true) {
      const int round = rounds_.value();
      if (worker > last_worker_) return;
      helping_.add(1);
      if (const Work* work = work_) (*work)(worker);
      helping_.add(-1);
      rounds_.wait_while(round);
    }
  }

  std::atomic<bool> busy_ = false;
  std::vector<std::thread> helpers_;
  std::atomic<int> last_worker_ = 0;
  std::atomic<const Work*> work_ = nullptr;
  Signal rounds_;
  Signal helping_;
};

/// Never destroyed: its threads sleep until the process ends. A forked child has none of them, and
/// starts a pool of its own.
Pool*& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { pool() = new Pool(); });
    return new Pool();
  }();
  return current;
}

}  // namespace

void run_with_helpers(int threads, const std::function<void(int worker)>& work) {
  const std::unique_lock lock(*pool(), std::try_to_lock);
  if (!lock) return work(0);
  lock.mutex()->run(threads, work);
}

}  // namespace tapegrad
