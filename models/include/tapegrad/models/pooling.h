#pragma once

#include <span>

#include "tapegrad/core/tensor.h"

namespace tapegrad::models {

/// sentence-transformers' ways of turning a text's hidden states into one vector.
enum class Pooling { kFirst, kMax, kMean, kMeanOverRoot, kWeightedMean, kLast };

/// `states` is one text's [tokens, width], as contiguous float32 on the CPU.
void pool(Pooling pooling, const Tensor& states, std::span<float> out);

/// Scales a vector to unit length.
void normalize(std::span<float> vector);

}  // namespace tapegrad::models
