#pragma once

#include <cstdint>
#include <functional>

namespace tapegrad::optim {

/// The factor on the learning rate, given the number of steps taken so far. Being a function of the
/// step alone, a schedule has no state to save.
using Schedule = std::function<double(int64_t step)>;

// Transformers' schedules. Each rises from 0 to 1 over `warmup_steps`; the last two then fall, to
// reach 0 at `total_steps`.

Schedule constant_schedule(int64_t warmup_steps = 0);
Schedule linear_schedule(int64_t warmup_steps, int64_t total_steps);
Schedule cosine_schedule(int64_t warmup_steps, int64_t total_steps);

}  // namespace tapegrad::optim
