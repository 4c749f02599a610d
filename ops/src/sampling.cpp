#include "tapegrad/ops/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/sorting.h"

namespace tapegrad {
namespace {

/// Each row needs `needed` weights above zero.
void require_drawable(std::span<const double> row, int64_t needed) {
  bool are_valid = true;
  int64_t positive = 0;
  for (const double weight : row) {
    are_valid &= weight >= 0 && weight <= std::numeric_limits<double>::max();
    positive += weight > 0 ? 1 : 0;
  }
  require(are_valid, "multinomial: a weight is negative, infinite or NaN");
  require(positive >= needed, "multinomial: a row has {} weights above zero, but {} are needed",
          positive, needed);
}

/// Each draw is a point on the row's weights laid end to end. It overwrites them.
Tensor draw_with_replacement(const Tensor& rows, int64_t count) {
  Tensor out = Tensor::empty({rows.size(0), count}, {.dtype = DType::kInt64});
  auto* drawn = out.mutable_data<int64_t>();
  const Philox stream = next_random_stream();
  for (int64_t row = 0; row < rows.size(0); ++row) {
    const std::span ends(rows.mutable_data<double>() + row * rows.size(1), rows.size(1));
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    require(std::isfinite(ends.back()), "multinomial: the sum of a row's weights is infinite");
    for (int64_t i = row * count; i < (row + 1) * count; ++i) {
      const double point = (stream.word(i) + 0.5) * 0x1p-32 * ends.back();
      drawn[i] = std::upper_bound(ends.begin(), ends.end() - 1, point) - ends.begin();
    }
  }
  return out;
}

/// A race: each position arrives after an exponential time whose rate is its weight. Logarithms
/// keep the smallest weights apart from zero.
Tensor draw_without_replacement(const Tensor& rows, int64_t count) {
  return topk(log(rows) - log(-log(uniform(rows.shape(), 0, 1))), count).indices.value();
}

}  // namespace

Variable multinomial(const Variable& weights, int64_t count, bool replacement) {
  const Op op("multinomial");
  require_same_floats("multinomial", {weights});
  require(weights.rank() == 1 || weights.rank() == 2,
          "multinomial: the weights must be a vector or a matrix, got {}", weights.shape());
  require(count > 0, "multinomial: cannot draw {} samples", count);
  const Tensor rows = kernels::as_rows(kernels::moved(weights.value(), Device()));
  const Tensor copy = kernels::clone(rows, DType::kFloat64);
  for (int64_t row = 0; row < rows.size(0); ++row) {
    require_drawable(std::span(copy.data<double>() + row * rows.size(1), rows.size(1)),
                     replacement ? 1 : count);
  }

  const Tensor drawn =
      replacement ? draw_with_replacement(copy, count) : draw_without_replacement(rows, count);
  return record_constant(op, drawn.view(weights.shape().with(-1, count)).to(weights.device()),
                         {weights});
}

}  // namespace tapegrad
