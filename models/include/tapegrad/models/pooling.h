#pragma once

#include "tapegrad/nn/attention.h"

namespace tapegrad::models {

/// sentence-transformers' ways of turning a text's hidden states into one vector.
enum class Pooling { kFirst, kMax, kMean, kMeanOverRoot, kWeightedMean, kLast };

/// [sequences, width]. The first `skipped` tokens of each are left out, but never its last.
Variable pool(Pooling pooling, const nn::Packed& states, int64_t skipped = 0);

/// Scales each row to unit length.
Variable normalize(const Variable& vectors);

}  // namespace tapegrad::models
