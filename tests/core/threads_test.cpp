#include "tapegrad/core/threads.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

TEST(AvailableCpus, ObeysAVersion2QuotaOnAnAncestor) {
  const TemporaryFolder root;
  const int unlimited = available_cpus(root.path());
  root.write("proc/self/cgroup", "0::/jobs/mine\n");
  root.write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  EXPECT_EQ(available_cpus(root.path()), unlimited);
  root.write("sys/fs/cgroup/jobs/cpu.max", "50000 100000\n");
  EXPECT_EQ(available_cpus(root.path()), 1);
}

TEST(AvailableCpus, ObeysAVersion1QuotaInAContainer) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(available_cpus(root.path()), 1);
}

TEST(ParallelFor, RangesDoNotDependOnTheThreadCount) {
  for (const int threads : {1, 2, 7}) {
    set_num_threads(threads);
    std::vector<int64_t> ends(3);
    parallel_for(10, 4, [&](int64_t begin, int64_t end) { ends.at(begin / 4) += end; });
    EXPECT_EQ(ends, (std::vector<int64_t>{4, 8, 10}));
  }
}

TEST(ParallelFor, EveryThreadJoinsIn) {
  for (const int threads : {7, 2, 3}) {
    std::atomic<int> arrived = 0;
    std::vector<int> calls(threads);
    parallel_for(threads, 1, threads, [&](int64_t, int64_t, int worker) {
      ++calls.at(worker);
      for (++arrived; arrived < threads;) std::this_thread::yield();
    });
    EXPECT_EQ(calls, std::vector(threads, 1));
  }
}

TEST(ParallelFor, ConcurrentAndNestedLoopsEachRunEveryTaskOnce) {
  const auto run_loops = [](int threads) {
    for (int round = 0; round < 300; ++round) {
      std::vector<int> counts(12);
      parallel_for(4, 1, threads, [&](int64_t outer, int64_t, int worker) {
        EXPECT_LT(worker, threads);
        parallel_for(3, 1, [&](int64_t inner, int64_t) { ++counts[3 * outer + inner]; });
      });
      EXPECT_EQ(counts, std::vector(12, 1));
    }
  };
  const std::jthread other(run_loops, 4);
  run_loops(2);
}

TEST(ParallelFor, AnInterruptAbandonsTheRest) {
  set_num_threads(1);
  int done = 0;
  const InterruptScope scope([&] {
    if (done == 3) throw ValueError("interrupted");
  });
  EXPECT_TRUE(
      throws([&] { parallel_for(8, 1, [&](int64_t, int64_t) { ++done; }); }, "interrupted"));
  EXPECT_EQ(done, 3);
  set_num_threads(2);
}

TEST(ParallelFor, HandsAnExceptionToTheCaller) {
  const auto body = [](int64_t begin, int64_t /*end*/) {
    if (begin == 5) throw ValueError("from a worker");
  };
  EXPECT_TRUE(throws([&] { parallel_for(8, 1, body); }, "from a worker"));
}

}  // namespace
}  // namespace tapegrad::testing
