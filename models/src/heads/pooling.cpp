#include "tapegrad/models/pooling.h"

#include <algorithm>
#include <cmath>

namespace tapegrad::models {

void pool(Pooling pooling, const Tensor& states, std::span<float> out) {
  const int64_t count = states.size(0);
  const auto token = [&](int64_t i) { return states.data<float>() + i * out.size(); };
  if (pooling == Pooling::kFirst || pooling == Pooling::kLast || pooling == Pooling::kMax) {
    std::copy_n(token(pooling == Pooling::kLast ? count - 1 : 0), out.size(), out.begin());
    for (int64_t i = 1; pooling == Pooling::kMax && i < count; ++i) {
      std::transform(out.begin(), out.end(), token(i), out.begin(), std::ranges::max);
    }
    return;
  }
  std::ranges::fill(out, 0);
  float total = 0;
  for (int64_t i = 0; i < count; ++i) {
    const float weight = pooling == Pooling::kWeightedMean ? static_cast<float>(i + 1) : 1;
    const float* state = token(i);
    for (size_t j = 0; j < out.size(); ++j) out[j] += weight * state[j];
    total += weight;
  }
  for (float& x : out) x /= pooling == Pooling::kMeanOverRoot ? std::sqrt(total) : total;
}

void normalize(std::span<float> vector) {
  double squares = 0;
  for (const double x : vector) squares += x * x;
  const double norm = std::max(std::sqrt(squares), 1e-12);
  for (float& x : vector) x = static_cast<float>(x / norm);
}

}  // namespace tapegrad::models
