#include "tapegrad/ops/rotary.h"

#include <cmath>

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

Tensor rotated(kernels::Rotation rotation, const Tensor& x, const Tensor& angles) {
  Tensor out = Tensor::empty(x.shape(), x.options());
  kernels::backend_of(out).rotate(rotation, x.stride(2) == 1 ? x : kernels::clone(x), angles, out);
  return out;
}

}  // namespace

RotaryAngles::RotaryAngles(const Tensor& positions, int64_t head_size, double base, Device device) {
  require(positions.rank() == 1, "rotary_embedding: the positions must be [tokens], got {}",
          positions.shape());
  require(head_size > 0 && head_size % 2 == 0,
          "rotary_embedding: a head of size {} cannot be split into pairs", head_size);
  require(base > 0 && std::isfinite(base), "rotary_embedding: the base cannot be {}", base);
  const int64_t half = head_size / 2;
  std::vector<float> frequencies;
  for (int64_t i = 0; i < half; ++i) {
    const float exponent = static_cast<float>(i) / static_cast<float>(half);
    frequencies.push_back(1 / static_cast<float>(std::pow(base, exponent)));
  }

  const std::vector<float> places = positions.to_vector<float>();
  const Tensor table = Tensor::empty({positions.numel(), head_size});
  auto* const rows = table.mutable_data<float>();
  constexpr int64_t kTokensInATask = 64;
  parallel_for(positions.numel(), kTokensInATask, [&](int64_t begin, int64_t end) {
    for (int64_t token = begin; token < end; ++token) {
      for (int64_t i = 0; i < half; ++i) {
        const double angle = places[token] * frequencies[i];
        rows[token * head_size + i] = static_cast<float>(std::cos(angle));
        rows[token * head_size + half + i] = static_cast<float>(std::sin(angle));
      }
    }
  });
  table_ = table.to(device);
}

Variable rotary_embedding(const Variable& x, const RotaryAngles& angles) {
  const Op op("rotary_embedding");
  require_same_floats("rotary_embedding", {x});
  require(x.rank() == 3 && x.shape().without(1) == angles.table().shape(),
          "rotary_embedding: {} is not [tokens, heads, head size] for {} positions and heads of {}",
          x.shape(), angles.table().size(0), angles.table().size(1));
  const Tensor table = kernels::converted(angles.table(), widen(x.dtype())).to(x.device());

  const auto compute = [input = Saved(kernels::converted(x.value(), kernel_dtype(x))), table] {
    return rotated(kernels::Rotation::kForward, *input, table);
  };
  const Tensor out = compute();
  return record_op(
      op, out, {x},
      [table, recipe = offer_recipe(out, compute)](const Tensor& grad, GradSinks inputs) {
        inputs[0].add(rotated(kernels::Rotation::kInverse, grad, table));
      });
}

}  // namespace tapegrad
