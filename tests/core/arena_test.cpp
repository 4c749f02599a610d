#include "tapegrad/core/arena.h"

#include <gtest/gtest.h>

#include <random>

#include "support/throws.h"

namespace tapegrad::testing {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

TEST(Arena, MergesReleasedNeighbours) {
  Arena arena(4 * kMiB);
  std::byte* first = arena.allocate(kMiB);
  std::byte* second = arena.allocate(kMiB);
  std::byte* third = arena.allocate(kMiB);
  arena.release(first, kMiB);
  arena.release(third, kMiB);
  arena.release(second, kMiB);
  EXPECT_EQ(arena.allocate(3 * kMiB + kMiB / 2), first);
  EXPECT_EQ(arena.mapped_bytes(), 4 * kMiB);
}

TEST(Arena, LiveBlocksNeverOverlap) {
  Arena arena(2 * kMiB);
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
  Arena arena(2 * kMiB);
  for (int64_t bytes = kMiB; bytes < 40 * kMiB; bytes += kMiB) {
    arena.release(arena.allocate(bytes), bytes);
  }
  EXPECT_EQ(arena.mapped_bytes(), 40 * kMiB);
}

TEST(Arena, RunningOutSaysWhatToLower) {
  Arena arena;
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { arena.allocate(int64_t{1} << 55); }, "batch size"));
}

}  // namespace
}  // namespace tapegrad::testing
