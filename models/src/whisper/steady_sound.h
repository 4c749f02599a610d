#pragma once

#include "tapegrad/core/tensor.h"

namespace tapegrad::models {

/// Whether log-mel features of [bins, frames] keep one loudness, as silence, hum and hiss do. In
/// speech, some tenth of a second is well above the quiet ones.
bool is_steady_sound(const Tensor& features);

}  // namespace tapegrad::models
