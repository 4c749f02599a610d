#include "tapegrad/core/arena.h"

#include <gtest/gtest.h>

#include <sys/mman.h>

#include <random>

#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

TEST(Arena, MergesReleasedNeighbours) {
  Arena arena;
  std::byte* first = arena.allocate(kMiB);
  std::byte* second = arena.allocate(kMiB);
  std::byte* third = arena.allocate(kMiB);
  arena.release(first, kMiB);
  arena.release(third, kMiB);
  arena.release(second, kMiB);
  EXPECT_EQ(arena.allocate(3 * kMiB + kMiB / 2), first);
  EXPECT_EQ(arena.stats().arena_bytes, 4 * kMiB);
}

TEST(Arena, LiveBlocksNeverOverlap) {
  Arena arena;
  std::mt19937 random(1);
  std::map<std::byte*, int64_t> live;
  for (int round = 0; round < 3000; ++round) {
    if (live.size() > random() % 40) {
      const auto block = std::next(live.begin(), static_cast<int64_t>(random() % live.size()));
      arena.release(block->first, block->second);
      live.erase(block);
      continue;
    }
    const auto bytes = static_cast<int64_t>(1 + random() % kMiB);
    std::byte* block = arena.allocate(bytes);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % Arena::kAlignment, 0);
    ASSERT_TRUE(live.emplace(block, bytes).second);
    std::byte* end = nullptr;
    for (const auto& [start, size] : live) {
      ASSERT_LE(end, start);
      end = start + size;
    }
  }
}

TEST(Arena, GrowingRequestsDoNotPileUp) {
  Arena arena;
  for (int64_t bytes = kMiB; bytes < 40 * kMiB; bytes += kMiB) {
    arena.release(arena.allocate(bytes), bytes);
  }
  EXPECT_EQ(arena.stats().arena_bytes, 40 * kMiB);
}

TEST(Arena, GivesBackALargeHoleThatHasProvedTooSmall) {
  Arena arena;
  std::byte* large = arena.allocate(200 * kMiB);
  std::byte* pin = arena.allocate(kMiB);
  arena.release(large, 200 * kMiB);
  std::byte* larger = arena.allocate(210 * kMiB);
  EXPECT_LE(arena.stats().arena_bytes, 214 * kMiB);
  *pin = *larger = std::byte{1};
}

TEST(Arena, CountsLiveBytesAndTheirPeak) {
  Arena arena;
  std::byte* first = arena.allocate(3000);
  arena.allocate(500);
  arena.release(first, 3000);
  EXPECT_EQ(arena.stats().live_bytes, 500);
  EXPECT_EQ(arena.stats().peak_live_bytes, 3500);
}

TEST(Arena, GoesOnElsewhereIfTheAddressesAfterItAreTaken) {
  Arena arena;
  std::byte* first = arena.allocate(kMiB);
  // If this lands elsewhere, something else is in the way already.
  void* obstacle = mmap(first + 2 * kMiB, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::fill_n(arena.allocate(9 * kMiB), 9 * kMiB, std::byte{1});
  munmap(obstacle, 4096);
}

TEST(Arena, RunningOutSaysWhatToLowerAndLeavesItUsable) {
  // The system would grant this much, and kill the process later.
  Arena limited(1024 * kMiB);
  limited.allocate(600 * kMiB);
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { limited.allocate(600 * kMiB); }, "batch size"));
  EXPECT_NO_THROW(limited.allocate(100 * kMiB));

  Arena unlimited(INT64_MAX);
  EXPECT_TRUE(
      throws<OutOfMemoryError>([&] { unlimited.allocate(int64_t{1} << 55); }, "batch size"));
}

TEST(MemoryLimit, IsTheTightestOfTheMachineAndItsCgroups) {
  const TemporaryFolder root;
  root.write("proc/meminfo", "MemTotal: 8192 kB\nMemFree: 10 kB\nSwapTotal: 2048 kB\n");
  root.write("proc/self/cgroup", "4:memory:/old\n0::/jobs/mine\n");
  root.write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(memory_limit(root.path()), 10 * kMiB);
  root.write("sys/fs/cgroup/jobs/memory.max", "4194304\n");
  EXPECT_EQ(memory_limit(root.path()), 6 * kMiB);
  root.write("sys/fs/cgroup/jobs/memory.swap.max", "0\n");
  EXPECT_EQ(memory_limit(root.path()), 4 * kMiB);
  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "1048576\n");
  EXPECT_EQ(memory_limit(root.path()), kMiB);
}

}  // namespace
}  // namespace tapegrad::testing
