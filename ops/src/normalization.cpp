#include "tapegrad/ops/normalization.h"

#include <limits>

#include "checks.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/reduction.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {

Variable rms_norm(const Variable& x, const Variable& weight, std::optional<double> epsilon) {
  require_same_floats("rms_norm", {x, weight});
  require(x.rank() > 0, "rms_norm: there is nothing to normalise in a scalar");
  const Shape weight_shape = weight.defined() ? weight.shape() : Shape{x.size(-1)};
  require(weight_shape == Shape{x.size(-1)}, "rms_norm: a weight of {} does not fit an input of {}",
          weight_shape, x.shape());
  const double guard =
      epsilon.value_or(x.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                                    : std::numeric_limits<float>::epsilon());

  const Variable lengths = norm(x, {-1}, /*keepdim=*/true);
  Variable out = x * rsqrt(lengths * lengths / x.size(-1) + guard);
  return weight.defined() ? std::move(out) * weight : out;
}

Variable cosine_similarity(const Variable& a, const Variable& b, int axis, double epsilon) {
  require_same_floats("cosine_similarity", {a, b});
  const Shape shape = broadcast_shapes("cosine_similarity", a.shape(), b.shape());
  const int from_end = normalize_axis("cosine_similarity", axis, shape.rank()) - shape.rank();
  const auto lengths = [&](const Variable& x) {
    Shape lines = x.shape();
    while (lines.rank() < -from_end) lines = lines.insert(0, 1);
    return clamp(norm(broadcast_to(x, lines.with(from_end, shape[from_end])), {from_end}), epsilon);
  };
  return sum(a * b, {axis}) / lengths(a) / lengths(b);
}

}  // namespace tapegrad
