#pragma once

#include "tapegrad/nn/attention.h"

namespace tapegrad::models {

/// sentence-transformers' ways of turning a text's hidden states into one vector.
enum class Pooling { kFirst, kMax, kMean, kMeanOverRoot, kWeightedMean, kLast };

/// [sequences, width]. `skipped` is empty, or says for each sequence how many of its first tokens
/// to leave out. Its last never is.
Variable pool(Pooling pooling, const nn::Packed& states, std::span<const int64_t> skipped = {});

/// Scales each row to unit length.
Variable normalize(const Variable& vectors);

}  // namespace tapegrad::models
