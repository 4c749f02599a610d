#include "whisper/steady_sound.h"

#include <algorithm>
#include <cmath>

namespace tapegrad::models {

bool is_steady_sound(const Tensor& features) {
  constexpr int64_t kFramesInAStretch = 10;
  constexpr double kSixDecibels = 4;
  const int64_t frames = features.size(1);
  std::vector<double> powers(frames / kFramesInAStretch);
  if (powers.size() < 2) return true;

  const auto values = features.to(Device()).to_vector<float>();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t stretch = i % frames / kFramesInAStretch;
    // A feature grows by 1 for four decades of power.
    if (stretch < std::ssize(powers)) powers[stretch] += std::pow(1e4, values[i]);
  }
  std::ranges::sort(powers);
  return powers.back() < kSixDecibels * powers[powers.size() / 10];
}

}  // namespace tapegrad::models
