// Dropout, residual and LayerNorm in one kernel, with a warp for each row. A lane reads only the
// elements that it wrote, so results may take the place of inputs.

#include "cuda/cuda_backend.h"
#include "cuda/dropout.h"

namespace tapegrad::kernels::cuda {
namespace {

struct Forward {
  int64_t rows;
  int64_t width;
  const float* x;
  const float* residual;
  const float* weight;
  const float* bias;
  float epsilon;
  float* normalized;
  float* inverse_std;
  float* out;
};

__global__ void normalize_rows(const Forward all, Dropout mask) {
  if (warp_index() >= all.rows) return;
  const int64_t start = warp_index() * all.width;
  const auto count = static_cast<float>(all.width);
  float* row = all.normalized + start;

  const float mean = row_sum(all.width,
                             [&](int64_t i) {
                               const float residual =
                                   all.residual != nullptr ? all.residual[start + i] : 0;
                               return row[i] = all.x[start + i] * mask.factor(start + i) + residual;
                             }) /
                     count;
  const float squares =
      row_sum(all.width, [&](int64_t i) { return (row[i] - mean) * (row[i] - mean); });
  const float inverse_std = 1 / sqrtf(squares / count + all.epsilon);

  for_each_column(all.width, [&](int64_t i) {
    row[i] = (row[i] - mean) * inverse_std;
    all.out[start + i] = row[i] * all.weight[i] + all.bias[i];
  });
  if (lane() == 0 && all.inverse_std != nullptr) all.inverse_std[warp_index()] = inverse_std;
}

struct Backward {
  int64_t rows;
  int64_t width;
  const float* normalized;
  const float* inverse_std;
  const float* weight;
  const float* grad;
};

constexpr int64_t kPieceRows = 32;

/// A thread sums one column of a piece of the rows.
__global__ void sum_affine_gradients(const Backward all, float* weights, float* biases) {
  const int64_t first = thread_index() / all.width * kPieceRows;
  if (first >= all.rows) return;
  float weight = 0;
  float bias = 0;
  for (int64_t row = first; row < first + kPieceRows && row < all.rows; ++row) {
    const int64_t at = row * all.width + thread_index() % all.width;
    weight += all.grad[at] * all.normalized[at];
    bias += all.grad[at];
  }
  weights[thread_index()] = weight;
  biases[thread_index()] = bias;
}

__global__ void differentiate_rows(const Backward all, Dropout mask, float* residual, float* x) {
  if (warp_index() >= all.rows) return;
  const int64_t start = warp_index() * all.width;
  const auto count = static_cast<float>(all.width);
  const float* unit = all.normalized + start;
  const auto scaled = [&](int64_t i) { return all.grad[start + i] * all.weight[i]; };

  const float mean = row_sum(all.width, scaled) / count;
  const float slope = row_sum(all.width, [&](int64_t i) { return scaled(i) * unit[i]; }) / count;
  for_each_column(all.width, [&](int64_t i) {
    const float result = (scaled(i) - mean - unit[i] * slope) * all.inverse_std[warp_index()];
    residual[start + i] = result;
    if (x != nullptr) x[start + i] = result * mask.factor(start + i);
  });
}

}  // namespace

void CudaBackend::layer_norm(const LayerNorm& norm, const Tensor& out,
                             const LayerNormState& state) const {
  const Call call(out.device());
  const Forward all{.rows = out.size(0),
                    .width = out.size(1),
                    .x = call.in(norm.x),
                    .residual = call.in(norm.residual),
                    .weight = call.in(norm.weight),
                    .bias = call.in(norm.bias),
                    .epsilon = static_cast<float>(norm.epsilon),
                    .normalized = call.out(state.normalized.defined() ? state.normalized : out),
                    .inverse_std = call.out(state.inverse_std),
                    .out = call.out(out)};
  call.launch(all.rows * kWarp, normalize_rows, all, Dropout(norm.dropout));
}

void CudaBackend::layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                                      const DropoutMask& dropout, const Tensor& grad,
                                      const LayerNormGradients& out) const {
  const Call call(grad.device());
  const Backward all{.rows = grad.size(0),
                     .width = grad.size(1),
                     .normalized = call.in(state.normalized),
                     .inverse_std = call.in(state.inverse_std),
                     .weight = call.in(weight),
                     .grad = call.in(grad)};

  // First, because the rows' gradients may overwrite `grad`.
  const Shape pieces{1, divide_up(all.rows, kPieceRows), all.width};
  const Tensor weights = Tensor::empty(pieces, grad.options());
  const Tensor biases = Tensor::empty(pieces, grad.options());
  call.launch(pieces.numel(), sum_affine_gradients, all, call.out(weights), call.out(biases));
  reduce(Reduction::kSum, weights, out.weight.unsqueeze(0));
  reduce(Reduction::kSum, biases, out.bias.unsqueeze(0));

  call.launch(all.rows * kWarp, differentiate_rows, all, Dropout(dropout), call.out(out.residual),
              dropout.active() ? call.out(out.x) : nullptr);
}

}  // namespace tapegrad::kernels::cuda
