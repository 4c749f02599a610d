#include "tapegrad/core/random.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

namespace tapegrad {
namespace {

std::atomic<uint64_t> current_seed = 0;
std::atomic<uint64_t> next_subsequence = 0;
std::atomic<uint64_t> dropout_lane = 0;
thread_local RandomReplay* current_replay = nullptr;

}  // namespace

RandomState random_state() {
  const uint64_t subsequence = next_subsequence;
  return {.seed = current_seed,
          .step = static_cast<uint32_t>(subsequence >> 32),
          .site = static_cast<uint32_t>(subsequence)};
}

void set_random_state(const RandomState& state) {
  if (current_replay != nullptr && current_replay->repeats_) return;
  current_seed = state.seed;
  next_subsequence = uint64_t{state.step} << 32 | state.site;
}

Philox next_random_stream() { return RandomReplay::draw(current_replay); }

Philox next_dropout_stream() {
  Philox stream = next_random_stream();
  stream.seed ^= dropout_lane * 0x9E3779B97F4A7C15;
  return stream;
}

void set_dropout_lane(uint32_t lane) { dropout_lane = lane; }

RandomReplay::RandomReplay(std::vector<Philox>& streams, Run run)
    : streams_(streams),
      outer_(std::exchange(current_replay, this)),
      repeats_(run == Run::kSecond || (outer_ != nullptr && outer_->repeats_)) {}

RandomReplay::~RandomReplay() { current_replay = outer_; }

Philox RandomReplay::draw(RandomReplay* replay) {
  if (replay == nullptr) return {.seed = current_seed, .subsequence = next_subsequence++};
  if (replay->position_ == replay->streams_.size())
    replay->streams_.push_back(draw(replay->outer_));
  return replay->streams_[replay->position_++];
}

std::vector<int64_t> random_permutation(int64_t count, const Philox& stream) {
  // Not std::shuffle, whose draws differ between standard libraries.
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  // The partners of many swaps are drawn first, so that their cache misses overlap.
  std::array<uint64_t, 64> partners;
  for (int64_t last = count - 1; last > 0; last -= std::ssize(partners)) {
    const int64_t swaps = std::min(last, std::ssize(partners));
    for (int64_t i = 0; i < swaps; ++i) {
      const auto words = stream.block(last - i);
      partners[i] = (uint64_t{words[0]} << 32 | words[1]) % (last - i + 1);
    }
    for (int64_t i = 0; i < swaps; ++i) std::swap(order[last - i], order[partners[i]]);
  }
  return order;
}

}  // namespace tapegrad
