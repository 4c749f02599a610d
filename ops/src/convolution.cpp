#include "tapegrad/ops/convolution.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/ops/copy.h"
#include "tapegrad/ops/matmul.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

/// A view of [batch, channels, width, windows], in which windows may overlap.
Variable sliding_windows(const Variable& x, int64_t width, int64_t stride) {
  const int64_t count = (x.size(2) - width) / stride + 1;
  const auto windows_of = [=](const Tensor& whole) {
    return whole.as_strided(whole.shape().with(2, width).append(count),
                            whole.strides().append(count > 1 ? whole.stride(2) * stride : 0),
                            whole.offset());
  };
  return record_op("sliding_windows", windows_of(x.value()), {x},
                   [=](const Tensor& grad, GradSinks inputs) {
                     // One place of every window at a time, since those never overlap.
                     const Tensor sums = windows_of(inputs[0].accumulator());
                     for (int64_t place = 0; place < width; ++place) {
                       kernels::add_into(grad.select(2, place), sums.select(2, place));
                     }
                   });
}

}  // namespace

Variable conv1d(const Variable& x, const Variable& weight, const Variable& bias,
                const Conv1dOptions& options) {
  const auto [stride, padding] = options;
  require_same_floats("conv1d", {x, weight, bias});
  require(x.rank() == 3 && weight.rank() == 3 && x.size(1) == weight.size(1),
          "conv1d: cannot apply filters of {} to an input of {}; they must be [outputs, channels, "
          "width] and [batch, channels, length]",
          weight.shape(), x.shape());
  const Shape bias_shape = bias.defined() ? bias.shape() : Shape{weight.size(0)};
  require(bias_shape == Shape{weight.size(0)}, "conv1d: a bias of {} does not fit filters of {}",
          bias_shape, weight.shape());
  require(stride > 0 && padding >= 0, "conv1d: the stride cannot be {} and the padding {}", stride,
          padding);
  const Variable input = cast(x, kernel_dtype(x));
  const Variable padded = padding > 0 ? pad(input, {padding, padding}) : input;
  const int64_t width = weight.size(2);
  require(width > 0 && width <= padded.size(2),
          "conv1d: a filter of {} does not fit a length of {}", width, padded.size(2));

  const int64_t depth = weight.size(1) * width;
  const Variable windows = sliding_windows(padded, width, stride);
  Variable out = matmul(reshape(weight, {weight.size(0), depth}),
                        reshape(windows, {x.size(0), depth, windows.size(3)}));
  if (!bias.defined()) return out;
  return std::move(out) + unsqueeze(bias, 1);
}

}  // namespace tapegrad
