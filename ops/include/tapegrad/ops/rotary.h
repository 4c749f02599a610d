#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// For each token, the angles `position / base^(2i / head_size)`. One set serves every layer.
class RotaryAngles {
 public:
  /// `positions` is [tokens]. The angles are rounded to float32, as they are in Transformers.
  RotaryAngles(const Tensor& positions, int64_t head_size, double base, Device device = {});

  /// [tokens, head size]: the cosines, and then the sines.
  const Tensor& table() const { return table_; }

 private:
  Tensor table_;
};

/// Rotary position embedding (Su et al., 2021), on queries or keys of [tokens, heads, head size].
/// Elements i and i + head size / 2 are turned together by angle i.
Variable rotary_embedding(const Variable& x, const RotaryAngles& angles);

}  // namespace tapegrad
