// Dropout, residual and LayerNorm in one kernel, with a warp for each row. A lane reads only the
// elements that it wrote, so results may take the place of inputs.

#include "cuda/cuda_backend.h"
#include "cuda/dropout.h"

namespace tapegrad::kernels::cuda {
namespace {

/// Up to four elements of a row.
struct Place {
  int64_t column;
  int64_t element;
  int64_t count;

  __device__ Four get(Floats matrix) const { return matrix.four(element, count); }
  __device__ Four get_from_vector(Floats vector) const { return vector.four(column, count); }
  __device__ void set(Floats matrix, const Four& x) const { matrix.set_four(element, count, x); }
};

/// Calls `body(place)` for this lane's share of the warp's row.
template <class Body>
__device__ void for_each_place(int64_t width, Body body) {
  for_each_four(width, [&](int64_t column) {
    body(Place{column, warp_index() * width + column, width - column});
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
  for_each_place(all.width, [&](Place at) {
    Four x = mask.apply(at.get(all.x), at.element);
    const Four residual = all.residual ? at.get(all.residual) : Four{};
    for (int i = 0; i < 4; ++i) sum += x[i] = all.normalized.rounded(x[i] + residual[i]);
    at.set(all.normalized, x);
  });
  const float mean = warp_sum(sum) / width;

  float squares = 0;
  for_each_place(all.width, [&](Place at) {
    const Four x = at.get(all.normalized);
    for (int i = 0; i < 4; ++i) squares += i < at.count ? (x[i] - mean) * (x[i] - mean) : 0;
  });
  const float inverse_std = 1 / sqrtf(warp_sum(squares) / width + all.epsilon);

  for_each_place(all.width, [&](Place at) {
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
  int64_t rows;
  int64_t width;
  Floats normalized;
  const float* inverse_std;
  Floats weight;
  Floats grad;
};

constexpr int64_t kPieceRows = 16;

/// A thread sums four columns of a piece of the rows.
__global__ void sum_affine_gradients(const Backward all, Floats weights, Floats biases) {
  const int64_t piece = thread_index() / divide_up(all.width, 4);
  const int64_t column = thread_index() % divide_up(all.width, 4) * 4;
  if (piece * kPieceRows >= all.rows) return;
  const auto in_row = [&](int64_t row) {
    return Place{column, row * all.width + column, all.width - column};
  };
  Four weight{};
  Four bias{};
  for (int64_t row = piece * kPieceRows; row < (piece + 1) * kPieceRows && row < all.rows; ++row) {
    const Four grad = in_row(row).get(all.grad);
    const Four unit = in_row(row).get(all.normalized);
    for (int i = 0; i < 4; ++i) {
      weight[i] += grad[i] * unit[i];
      bias[i] += grad[i];
    }
  }
  in_row(piece).set(weights, weight);
  in_row(piece).set(biases, bias);
}

__global__ void differentiate_rows(const Backward all, Dropout mask, Floats residual, Floats x) {
  if (warp_index() >= all.rows) return;
  const auto scaled = [&](Place at) {
    Four grad = at.get(all.grad);
    const Four weight = at.get_from_vector(all.weight);
    for (int i = 0; i < 4; ++i) grad[i] *= weight[i];
    return grad;
  };

  float mean = 0;
  float slope = 0;
  for_each_place(all.width, [&](Place at) {
    const Four grad = scaled(at);
    const Four unit = at.get(all.normalized);
    for (int i = 0; i < 4; ++i) {
      mean += grad[i];
      slope += grad[i] * unit[i];
    }
  });
  mean = warp_sum(mean) / static_cast<float>(all.width);
  slope = warp_sum(slope) / static_cast<float>(all.width);

  const float inverse_std = all.inverse_std[warp_index()];
  for_each_place(all.width, [&](Place at) {
    Four grad = scaled(at);
    const Four unit = at.get(all.normalized);
    for (int i = 0; i < 4; ++i) grad[i] = (grad[i] - mean - unit[i] * slope) * inverse_std;
    at.set(residual, grad);
    if (x) at.set(x, mask.apply(grad, at.element));
  });
}

}  // namespace

void CudaBackend::layer_norm(const LayerNorm& norm, const Tensor& out,
                             const LayerNormState& state) const {
  const Call call(out.device());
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
  call.launch(all.rows * kWarp, normalize_rows, all, Dropout(norm.dropout));
}

void CudaBackend::layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                                      const DropoutMask& dropout, const Tensor& grad,
                                      const LayerNormGradients& out) const {
  const Call call(grad.device());
  const Backward all{.rows = grad.size(0),
                     .width = grad.size(1),
                     .normalized = call.in_floats(state.normalized),
                     .inverse_std = call.in(state.inverse_std),
                     .weight = call.in_floats(weight),
                     .grad = call.in_floats(grad)};

  // First, because the rows' gradients may overwrite `grad`.
  const int64_t pieces = divide_up(all.rows, kPieceRows);
  const Tensor weights = Tensor::empty({1, pieces, all.width}, weight.options());
  const Tensor biases = Tensor::empty(weights.shape(), weight.options());
  call.launch(pieces * divide_up(all.width, 4), sum_affine_gradients, all, call.out_floats(weights),
              call.out_floats(biases));
  reduce(Reduction::kSum, weights, out.weight.unsqueeze(0));
  reduce(Reduction::kSum, biases, out.bias.unsqueeze(0));

  call.launch(all.rows * kWarp, differentiate_rows, all, Dropout(dropout),
              call.out_floats(out.residual), dropout.active() ? call.out_floats(out.x) : Floats());
}

}  // namespace tapegrad::kernels::cuda
