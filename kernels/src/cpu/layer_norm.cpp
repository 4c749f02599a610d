#include <cmath>

#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"
#include "tapegrad/core/threads.h"

#ifndef HWY_TARGET_INCLUDE
namespace tapegrad::kernels {

struct RowGradients {
  float* residual;
  float* x;
  float* weight;  // Accumulated, as is `bias`.
  float* bias;
};

}  // namespace tapegrad::kernels
#endif

#define HWY_TARGET_INCLUDE "cpu/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/dropout-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// Returns the row's inverse standard deviation. `normalized` may be `out`.
float normalize_row(const LayerNorm& norm, int64_t row, float* normalized, float* out) {
  const int64_t width = norm.x.size(1);
  const float* x = norm.x.data<float>() + row * width;
  const float* residual =
      norm.residual.defined() ? norm.residual.data<float>() + row * width : nullptr;
  const auto* weight = norm.weight.data<float>();
  const auto* bias = norm.bias.data<float>();

  Total total;
  for_each_dropout_vector(norm.dropout, row * width, width, [&](Lanes at, Floats factors) HWY_ATTR {
    const Floats sum = hn::MulAdd(at.load(x), factors, residual ? at.load(residual) : splat(0));
    at.store(sum, normalized);
    total.add(sum);
  });
  const Floats mean = splat(total.value() / static_cast<float>(width));
  const float squares = sum_over(width, [&](Lanes at) HWY_ATTR {
    const Floats centred = at.load(normalized) - mean;
    return centred * centred;
  });
  const float inverse_std =
      1 / std::sqrt(squares / static_cast<float>(width) + static_cast<float>(norm.epsilon));

  for_each_vector(width, [&](Lanes at) HWY_ATTR {
    const Floats unit = (at.load(normalized) - mean) * splat(inverse_std);
    at.store(unit, normalized);
    at.store(hn::MulAdd(unit, at.load(weight), at.load(bias)), out);
  });
  return inverse_std;
}

void differentiate_row(const LayerNormState& state, const float* weight, const DropoutMask& dropout,
                       int64_t row, const float* grad, RowGradients out) {
  const int64_t width = state.normalized.size(1);
  const float* normalized = state.normalized.data<float>() + row * width;

  Total total;
  const float projection = sum_over(width, [&](Lanes at) HWY_ATTR {
    const Floats g = at.load(grad);
    const Floats unit = at.load(normalized);
    at.store(hn::MulAdd(g, unit, at.load(out.weight)), out.weight);
    at.store(g + at.load(out.bias), out.bias);
    const Floats scaled = g * at.load(weight);
    total.add(scaled);
    return scaled * unit;
  });
  const Floats mean = splat(total.value() / static_cast<float>(width));
  const Floats slope = splat(projection / static_cast<float>(width));
  const Floats inverse_std = splat(state.inverse_std.data<float>()[row]);

  for_each_dropout_vector(dropout, row * width, width, [&](Lanes at, Floats factors) HWY_ATTR {
    const Floats centred = hn::MulSub(at.load(grad), at.load(weight), mean);
    const Floats result = hn::NegMulAdd(at.load(normalized), slope, centred) * inverse_std;
    at.store(result, out.residual);
    at.store(result * factors, out.x);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(normalize_row);
HWY_EXPORT(differentiate_row);

void CpuBackend::layer_norm(const LayerNorm& norm, const Tensor& out,
                            const LayerNormState& state) const {
  const int64_t width = out.size(1);
  const bool saving = state.normalized.defined();
  auto* results = out.mutable_data<float>();
  float* normalized = saving ? state.normalized.mutable_data<float>() : results;
  float* inverse_stds = saving ? state.inverse_std.mutable_data<float>() : nullptr;
  for_each_row(out, [&](int64_t row) {
    const float inverse_std = HWY_DYNAMIC_DISPATCH(normalize_row)(
        norm, row, normalized + row * width, results + row * width);
    if (saving) inverse_stds[row] = inverse_std;
  });
}

void CpuBackend::layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                                     const DropoutMask& dropout, const Tensor& grad,
                                     const LayerNormGradients& out) const {
  // Each block of rows sums its own share of the weight's and the bias's gradient.
  constexpr int64_t kBlockRows = 32;
  const int64_t width = grad.size(1);
  const int64_t blocks = (grad.size(0) + kBlockRows - 1) / kBlockRows;
  const Tensor partial = Tensor::empty({2, blocks, width});
  fill(0, partial);

  auto* sums = partial.mutable_data<float>();
  auto* residual = out.residual.mutable_data<float>();
  float* x = dropout.active() ? out.x.mutable_data<float>() : residual;
  const int64_t grain = round_up(rows_per_task(2 * width), kBlockRows);
  parallel_for(grad.size(0), grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      float* weight_sums = sums + row / kBlockRows * width;
      const auto kernel = HWY_DYNAMIC_DISPATCH(differentiate_row);
      kernel(state, weight.data<float>(), dropout, row, grad.data<float>() + row * width,
             {.residual = residual + row * width,
              .x = x + row * width,
              .weight = weight_sums,
              .bias = weight_sums + blocks * width});
    }
  });
  reduce(Reduction::kSum, partial.slice(0, 0, 1), out.weight.unsqueeze(0));
  reduce(Reduction::kSum, partial.slice(0, 1, 2), out.bias.unsqueeze(0));
}

}  // namespace tapegrad::kernels
#endif
