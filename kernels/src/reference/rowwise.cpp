// Kernels that treat each row of a matrix by itself.

#include <cmath>
#include <limits>

#include "reference/arrays.h"
#include "reference/reference_backend.h"

namespace tapegrad::kernels {
namespace {

using reference::Array;
using reference::log_sum_exp;
using reference::probabilities;
using reference::read;
using reference::write;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Array read_row(const Tensor& x, int64_t row) { return read(x.select(0, row)); }

Array dropped(Array row, const DropoutMask& mask, int64_t index) {
  for (int64_t i = 0; i < row.size(); ++i) {
    row(i) *= reference::dropout_factor(mask, index * row.size() + i);
  }
  return row;
}

/// How much the loss of `row` weighs each class's negative log-probability.
Array soft_target(const CrossEntropy& loss, int64_t row) {
  const int64_t classes = loss.logits.size(1);
  const int64_t target = loss.targets.data<int64_t>()[row];
  if (target == loss.ignore_index) return Array::Zero(1, classes);
  Array shares = Array::Constant(1, classes, loss.label_smoothing / static_cast<double>(classes));
  shares(target) += 1 - loss.label_smoothing;
  return shares * read(loss.class_weights);
}

}  // namespace

double reference::log_sum_exp(const Array& row) {
  if ((row == -kInfinity).all()) return -kInfinity;
  const double peak = row.maxCoeff();
  return peak + std::log(probabilities(row, peak).sum());
}

Array reference::probabilities(const Array& row, double log_total) {
  return row.unaryExpr([&](double x) { return x == -kInfinity ? 0 : std::exp(x - log_total); });
}

void ReferenceBackend::softmax(Softmax form, const Tensor& x, const Tensor& out) const {
  for (int64_t i = 0; i < x.size(0); ++i) {
    const Array row = read_row(x, i);
    const double total = log_sum_exp(row);
    const Array logs = total == -kInfinity ? row : row - total;
    write(form == Softmax::kLog ? logs : probabilities(row, total), out.select(0, i));
  }
}

void ReferenceBackend::softmax_backward(Softmax form, const Tensor& output, const Tensor& grad,
                                        const Tensor& out) const {
  for (int64_t i = 0; i < output.size(0); ++i) {
    const Array y = read_row(output, i);
    const Array dy = read_row(grad, i);
    if (form == Softmax::kLog) {
      write(dy - probabilities(y, 0) * dy.sum(), out.select(0, i));
    } else {
      write(y * (dy - (y * dy).sum()), out.select(0, i));
    }
  }
}

void ReferenceBackend::layer_norm(const LayerNorm& norm, const Tensor& out,
                                  const LayerNormState& state) const {
  for (int64_t i = 0; i < out.size(0); ++i) {
    Array row = dropped(read_row(norm.x, i), norm.dropout, i);
    if (norm.residual.defined()) row += read_row(norm.residual, i);
    row -= row.mean();
    const double inverse_std = 1 / std::sqrt(row.square().mean() + norm.epsilon);
    row *= inverse_std;
    write(row * read(norm.weight) + read(norm.bias), out.select(0, i));
    if (state.normalized.defined()) {
      write(row, state.normalized.select(0, i));
      fill(inverse_std, state.inverse_std.select(0, i));
    }
  }
}

void ReferenceBackend::layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                                           const DropoutMask& dropout, const Tensor& grad,
                                           const LayerNormGradients& out) const {
  write((read(grad) * read(state.normalized)).colwise().sum(), out.weight);
  write(read(grad).colwise().sum(), out.bias);
  for (int64_t i = 0; i < grad.size(0); ++i) {
    const Array normalized = read_row(state.normalized, i);
    const Array scaled = read_row(grad, i) * read(weight);
    const Array sum_grad = (scaled - scaled.mean() - normalized * (scaled * normalized).mean()) *
                           state.inverse_std.select(0, i).item();
    write(sum_grad, out.residual.select(0, i));
    if (dropout.active()) write(dropped(sum_grad, dropout, i), out.x.select(0, i));
  }
}

void ReferenceBackend::cross_entropy(const CrossEntropy& loss, const Tensor& losses,
                                     const Tensor& weights) const {
  reference::generate(losses, [&](int64_t i) {
    const Array row = read_row(loss.logits, i);
    const Array target = soft_target(loss, i);
    return (target == 0).select(0, target * (log_sum_exp(row) - row)).sum();
  });
  reference::generate(weights, [&](int64_t i) {
    const int64_t target = loss.targets.data<int64_t>()[i];
    return target == loss.ignore_index ? 0 : loss.class_weights.select(0, target).item();
  });
}

void ReferenceBackend::cross_entropy_backward(const CrossEntropy& loss, const Tensor& grad_losses,
                                              const Tensor& out) const {
  for (int64_t i = 0; i < out.size(0); ++i) {
    const Array row = read_row(loss.logits, i);
    const Array target = soft_target(loss, i) * grad_losses.select(0, i).item();
    write(probabilities(row, log_sum_exp(row)) * target.sum() - target, out.select(0, i));
  }
}

}  // namespace tapegrad::kernels
