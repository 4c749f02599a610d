#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tapegrad/core/philox.h"

namespace tapegrad {

/// All the random state of the process. Each random op takes the next site, and its numbers are a
/// pure function of (seed, step, site, element).
struct RandomState {
  uint64_t seed = 0;
  uint32_t step = 0;
  uint32_t site = 0;

  friend bool operator==(const RandomState&, const RandomState&) = default;
};

RandomState random_state();
void set_random_state(const RandomState& state);

/// Starts again from `seed`, at step 0.
inline void manual_seed(uint64_t seed) { set_random_state({.seed = seed}); }

/// The stream of the next site: subsequence `step << 32 | site`. The site carries into the step.
Philox next_random_stream();

/// The next site's stream, for a dropout mask. Masks depend on the lane and other random numbers do
/// not, so processes that train together shuffle alike but have different masks.
Philox next_dropout_stream();
void set_dropout_lane(uint32_t lane);

/// Lets a computation run twice with the same numbers. The first run records the streams that this
/// thread draws. The second run gets the same streams, and leaves the random state alone.
class RandomReplay {
 public:
  enum class Run { kFirst, kSecond };

  RandomReplay(std::vector<Philox>& streams, Run run);
  ~RandomReplay();
  RandomReplay(const RandomReplay&) = delete;
  RandomReplay& operator=(const RandomReplay&) = delete;

  std::size_t draws() const { return position_; }

 private:
  friend Philox next_random_stream();
  friend void set_random_state(const RandomState& state);
  static Philox draw(RandomReplay* replay);

  std::vector<Philox>& streams_;
  std::size_t position_ = 0;
  RandomReplay* outer_;
  bool repeats_;  // This one or an outer one.
};

/// The numbers below `count` in an order that depends on `stream` alone, on every platform.
std::vector<int64_t> random_permutation(int64_t count, const Philox& stream);

}  // namespace tapegrad
