#include "tapegrad/optim/schedule.h"

#include <cmath>
#include <numbers>

#include "tapegrad/core/require.h"

namespace tapegrad::optim {
namespace {

/// `decay` maps the share of the steps after the warm-up that has passed to a factor.
Schedule with_warmup(int64_t warmup_steps, int64_t total_steps, double (*decay)(double)) {
  require(warmup_steps >= 0 && total_steps >= 0,
          "a schedule cannot have {} warm-up steps and {} in all", warmup_steps, total_steps);
  return [=](int64_t step) {
    if (step < warmup_steps) return static_cast<double>(step) / static_cast<double>(warmup_steps);
    if (step >= total_steps) return decay(1);
    return decay(static_cast<double>(step - warmup_steps) /
                 static_cast<double>(total_steps - warmup_steps));
  };
}

}  // namespace

Schedule constant_schedule(int64_t warmup_steps) {
  return with_warmup(warmup_steps, warmup_steps, [](double /*share*/) { return 1.0; });
}

Schedule linear_schedule(int64_t warmup_steps, int64_t total_steps) {
  return with_warmup(warmup_steps, total_steps, [](double share) { return 1 - share; });
}

Schedule cosine_schedule(int64_t warmup_steps, int64_t total_steps) {
  return with_warmup(warmup_steps, total_steps,
                     [](double share) { return (1 + std::cos(std::numbers::pi * share)) / 2; });
}

}  // namespace tapegrad::optim
