#pragma once

#include <filesystem>

#include "tapegrad/core/device.h"

namespace tapegrad::testing {

/// bert_step.json holds one SGD step of a two-layer BERT on 512 tokens, from a float64 TensorFlow
/// graph. This takes the step on `device`.
void expect_reference_step(const std::filesystem::path& json, Device device);

}  // namespace tapegrad::testing
