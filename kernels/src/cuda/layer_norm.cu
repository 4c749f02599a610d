// Dropout, residual and LayerNorm in one kernel for each pass. An element is last read by the
// thread that writes it, so results may take the place of inputs.

#include "cuda/column_sums.h"
#include "cuda/cuda_backend.h"
#include "cuda/dropout.h"
#include "tapegrad/kernels/cached.h"

namespace tapegrad::kernels::cuda {
namespace {

/// Calls `body(place)` for this lane's share of a row.
template <class Body>
__device__ void for_each_place(int64_t row, int64_t width, Body body) {
  for_each_four(width, [&](int64_t column) {
    body(Place{column, row * width + column, width - column});
  });
}

struct Forward {
  int64_t rows;
  int64_t width;
  Floats x;
  Floats residual;
  Floats weight;
  Floats bias;
  float epsilon;
  Floats normalized;
  float* inverse_std;
  Floats out;
};

__global__ void normalize_rows(const Forward all, Dropout mask) {
  if (warp_index() >= all.rows) return;
  const auto width = static_cast<float>(all.width);

  float sum = 0;
  for_each_place(warp_index(), all.width, [&](Place at) {
    Four x = mask.apply(at.get(all.x), at.element);
    const Four residual = all.residual ? at.get(all.residual) : Four{};
    for (int i = 0; i < 4; ++i) x[i] += residual[i];
    x = all.normalized.rounded(x);
    for (int i = 0; i < 4; ++i) sum += x[i];
    at.set(all.normalized, x);
  });
  const float mean = warp_sum(sum) / width;

  float squares = 0;
  for_each_place(warp_index(), all.width, [&](Place at) {
    const Four x = at.get(all.normalized);
    for (int i = 0; i < 4; ++i) squares += i < at.count ? (x[i] - mean) * (x[i] - mean) : 0;
  });
  const float inverse_std = 1 / sqrtf(warp_sum(squares) / width + all.epsilon);

  for_each_place(warp_index(), all.width, [&](Place at) {
    Four x = at.get(all.normalized);
    for (int i = 0; i < 4; ++i) x[i] = (x[i] - mean) * inverse_std;
    if (all.inverse_std != nullptr) at.set(all.normalized, x);
    const Four weight = at.get_from_vector(all.weight);
    const Four bias = at.get_from_vector(all.bias);
    for (int i = 0; i < 4; ++i) x[i] = x[i] * weight[i] + bias[i];
    at.set(all.out, x);
  });
  if (lane() == 0 && all.inverse_std != nullptr) all.inverse_std[warp_index()] = inverse_std;
}

struct Backward {
  int64_t width;
  Floats normalized;
  const float* inverse_std;
  Floats weight;
  Floats grad;
  Floats residual_grad;
  Floats x_grad;
};

/// The sums are the gradients of the weight, of the bias, and of the bias of a layer that made x.
__global__ void differentiate_rows(const __grid_constant__ Backward all, Dropout mask,
                                   const __grid_constant__ ColumnSums<3> sums) {
  __shared__ float means[kMostPieceRows];
  __shared__ float slopes[kMostPieceRows];
  const int64_t first = sums.first_row();
  for (int64_t row = first + threadIdx.x / kWarp; row < sums.end_row(); row += kBlockWarps) {
    float mean = 0;
    float slope = 0;
    for_each_place(row, all.width, [&](Place at) {
      const Four grad = at.get(all.grad);
      const Four weight = at.get_from_vector(all.weight);
      const Four unit = at.get(all.normalized);
      for (int i = 0; i < 4; ++i) {
        mean += grad[i] * weight[i];
        slope += grad[i] * weight[i] * unit[i];
      }
    });
    mean = warp_sum(mean) / static_cast<float>(all.width);
    slope = warp_sum(slope) / static_cast<float>(all.width);
    if (lane() > 0) continue;
    means[row - first] = mean;
    slopes[row - first] = slope;
  }
  __syncthreads();

  sums.add_up([&](int64_t row, Place at, Four(&terms)[3]) {
    const Four grad = at.get(all.grad);
    const Four weight = at.get_from_vector(all.weight);
    const Four unit = at.get(all.normalized);
    Four result;
    for (int i = 0; i < 4; ++i) {
      terms[0][i] = grad[i] * unit[i];
      result[i] = (grad[i] * weight[i] - means[row - first] - unit[i] * slopes[row - first]) *
                  all.inverse_std[row];
    }
    terms[1] = grad;
    at.set(all.residual_grad, result);
    terms[2] = result = all.grad.rounded(mask.apply(result, at.element));
    if (all.x_grad) at.set(all.x_grad, result);
  });
}

}  // namespace

void CudaBackend::layer_norm(const LayerNorm& norm, const Tensor& out,
                             const LayerNormState& state) const {
  Call call(out.device());
  const Forward all{
      .rows = out.size(0),
      .width = out.size(1),
      .x = call.in_floats(norm.x),
      .residual = call.in_floats(norm.residual),
      .weight = call.in_floats(norm.weight),
      .bias = call.in_floats(norm.bias),
      .epsilon = static_cast<float>(norm.epsilon),
      .normalized = call.out_floats(state.normalized.defined() ? state.normalized : out),
      .inverse_std = call.out(state.inverse_std),
      .out = call.out_floats(out)};
  call.launch(all.rows * kWarp, normalize_rows, all, Dropout(call, norm.dropout));
}

void CudaBackend::layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                                      const DropoutMask& dropout, const Tensor& grad,
                                      const LayerNormGradients& out) const {
  Call call(grad.device());
  const Backward all{.width = grad.size(1),
                     .normalized = call.in_floats(state.normalized),
                     .inverse_std = call.in(state.inverse_std),
                     .weight = call.in_floats(weight),
                     .grad = call.in_floats(grad),
                     .residual_grad = call.out_floats(out.residual),
                     .x_grad = dropout.active() ? call.out_floats(out.x) : Floats()};
  const Tensor x_sums = Tensor::empty(weight.shape(), weight.options());
  const ColumnSums<3> sums(call, grad, all.width, {out.weight, out.bias, x_sums});
  call.launch(sums.threads(), differentiate_rows, all, Dropout(call, dropout), sums);
  keep_column_sums(dropout.active() ? out.x : out.residual, x_sums);
}

}  // namespace tapegrad::kernels::cuda
