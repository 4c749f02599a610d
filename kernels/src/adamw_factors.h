#pragma once

#include <cmath>

#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels {

/// An AdamW step in float32, with all that is the same for every element worked out:
///
///     grad += penalty * value
///     first = beta1 * first + gain1 * grad
///     second = beta2 * second + gain2 * grad^2
///     value = shrink * value - rate * first / (unbias * sqrt(second) + epsilon)
struct AdamWFactors {
  float penalty;
  float beta1;
  float beta2;
  float gain1;
  float gain2;
  float shrink;
  float rate;
  float unbias;
  float epsilon;
};

inline AdamWFactors factors_of(const AdamW& rule, const Update& update) {
  const auto steps = static_cast<double>(update.step);
  const double decay = rule.decoupled ? update.weight_decay : 0;
  return {.penalty = static_cast<float>(update.weight_decay - decay),
          .beta1 = static_cast<float>(rule.beta1),
          .beta2 = static_cast<float>(rule.beta2),
          .gain1 = static_cast<float>(1 - rule.beta1),
          .gain2 = static_cast<float>(1 - rule.beta2),
          .shrink = static_cast<float>(1 - update.learning_rate * decay),
          .rate = static_cast<float>(update.learning_rate / (1 - std::pow(rule.beta1, steps))),
          .unbias = static_cast<float>(1 / std::sqrt(1 - std::pow(rule.beta2, steps))),
          .epsilon = static_cast<float>(rule.epsilon)};
}

}  // namespace tapegrad::kernels
