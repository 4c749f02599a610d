#pragma once

#include "tapegrad/core/philox.h"
#include "tapegrad/core/tensor.h"

namespace tapegrad::kernels {

enum class Distribution { kUniform, kNormal };

/// Fills a contiguous float32 tensor with `shift + scale * x`, for an x that is standard normal, or
/// uniform above 0 and below 1. Elements 2i and 2i + 1 come from the first two words of block i.
void draw(Distribution distribution, const Philox& stream, float shift, float scale,
          const Tensor& out);

}  // namespace tapegrad::kernels
