// Softmax and cross-entropy, with a warp for each row.

#include <cfloat>

#include "cuda/cuda_backend.h"
#include "cuda/threads.h"

namespace tapegrad::kernels::cuda {
namespace {

/// A row's softmax. One that is all -inf has probability zero everywhere.
class Distribution {
 public:
  __device__ Distribution(const float* logits, int64_t width) : logits_(logits) {
    for_each_column(width, [&](int64_t i) { peak_ = fmaxf(peak_, logits[i]); });
    peak_ = warp_max(peak_);
    const float sum = row_sum(width, [&](int64_t i) { return expf(logits[i] - peak_); });
    normalizer_ = sum == 0 ? 0 : 1 / sum;
    log_sum_ = sum == 0 ? 0 : logf(sum);
  }

  __device__ float probability(int64_t i) const { return expf(logits_[i] - peak_) * normalizer_; }
  __device__ float log_probability(int64_t i) const { return logits_[i] - peak_ - log_sum_; }

 private:
  const float* logits_;
  float peak_ = -FLT_MAX;
  float normalizer_;
  float log_sum_;
};

__global__ void softmax_rows(Softmax form, int64_t rows, int64_t width, const float* x,
                             float* out) {
  if (warp_index() >= rows) return;
  const int64_t start = warp_index() * width;
  const Distribution row(x + start, width);
  for_each_column(width, [&](int64_t i) {
    out[start + i] = form == Softmax::kPlain ? row.probability(i) : row.log_probability(i);
  });
}

__global__ void softmax_gradients(Softmax form, int64_t rows, int64_t width, const float* output,
                                  const float* grad, float* out) {
  if (warp_index() >= rows) return;
  const int64_t start = warp_index() * width;
  const float* y = output + start;
  const float* g = grad + start;
  const bool plain = form == Softmax::kPlain;
  const float total = row_sum(width, [&](int64_t i) { return plain ? y[i] * g[i] : g[i]; });
  for_each_column(width, [&](int64_t i) {
    out[start + i] = plain ? y[i] * (g[i] - total) : g[i] - expf(y[i]) * total;
  });
}

/// A row's loss is the sum over classes of `share * weight * -log(probability)`, where every class
/// has the share `spread` and the target has `focus` on top.
struct SoftTargets {
  int64_t rows;
  int64_t classes;
  const float* logits;
  const float* weights;
  const int64_t* targets;
  int64_t ignored;
  float focus;
  float spread;
};

SoftTargets describe(Call& call, const CrossEntropy& loss) {
  const int64_t classes = loss.logits.size(1);
  return {.rows = loss.logits.size(0),
          .classes = classes,
          .logits = call.in(loss.logits),
          .weights = call.in(loss.class_weights),
          .targets = call.indices(loss.targets),
          .ignored = loss.ignore_index,
          .focus = static_cast<float>(1 - loss.label_smoothing),
          .spread = static_cast<float>(loss.label_smoothing / static_cast<double>(classes))};
}

__global__ void row_losses(const SoftTargets all, float* losses, float* weights) {
  const int64_t row = warp_index();
  if (row >= all.rows) return;
  const int64_t target = all.targets[row];
  float loss = 0;
  if (target != all.ignored) {
    const Distribution predicted(all.logits + row * all.classes, all.classes);
    const auto cost = [&](int64_t i) { return -all.weights[i] * predicted.log_probability(i); };
    loss = all.focus * cost(target);
    if (all.spread != 0)
      loss += all.spread * row_sum(all.classes, cost);  // A cost may be infinite.
  }
  if (lane() != 0) return;
  losses[row] = loss;
  weights[row] = target == all.ignored ? 0 : all.weights[target];
}

__global__ void row_loss_gradients(const SoftTargets all, const float* grads, float* out) {
  const int64_t row = warp_index();
  if (row >= all.rows) return;
  const int64_t target = all.targets[row];
  float* result = out + row * all.classes;
  if (target == all.ignored) return for_each_column(all.classes, [&](int64_t i) { result[i] = 0; });

  const Distribution predicted(all.logits + row * all.classes, all.classes);
  const auto share = [&](int64_t i) {
    return all.weights[i] * (all.spread + (i == target ? all.focus : 0));
  };
  const float mass = row_sum(all.classes, share);
  for_each_column(all.classes, [&](int64_t i) {
    result[i] = grads[row] * (mass * predicted.probability(i) - share(i));
  });
}

}  // namespace

void CudaBackend::softmax(Softmax form, const Tensor& x, const Tensor& out) const {
  const Call call(out.device());
  call.launch(x.size(0) * kWarp, softmax_rows, form, x.size(0), x.size(1), call.in(x),
              call.out(out));
}

void CudaBackend::softmax_backward(Softmax form, const Tensor& output, const Tensor& grad,
                                   const Tensor& out) const {
  const Call call(out.device());
  call.launch(out.size(0) * kWarp, softmax_gradients, form, out.size(0), out.size(1),
              call.in(output), call.in(grad), call.out(out));
}

void CudaBackend::cross_entropy(const CrossEntropy& loss, const Tensor& losses,
                                const Tensor& weights) const {
  Call call(losses.device());
  call.launch(losses.numel() * kWarp, row_losses, describe(call, loss), call.out(losses),
              call.out(weights));
}

void CudaBackend::cross_entropy_backward(const CrossEntropy& loss, const Tensor& grad_losses,
                                         const Tensor& out) const {
  Call call(out.device());
  call.launch(out.size(0) * kWarp, row_loss_gradients, describe(call, loss), call.in(grad_losses),
              call.out(out));
}

}  // namespace tapegrad::kernels::cuda
