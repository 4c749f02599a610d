#include "tapegrad/kernels/tensor_math.h"

#include <cmath>

#include "tapegrad/core/require.h"

namespace tapegrad::kernels {

void copy_into(const Tensor& x, const Tensor& out) {
  for (int axis = 0; axis < out.rank(); ++axis) {
    require(out.size(axis) <= 1 || out.stride(axis) > 0,
            "cannot write to a broadcast tensor, whose elements share memory; clone it first");
  }
  const WriteScope writing(out);
  const Tensor source = moved(x, out.device()).broadcast_to(out.shape());
  // Whichever backend computes in float32 is also the one to round it.
  backend_of(source.dtype() == DType::kFloat32 && is_narrow(out.dtype()) ? source : out)
      .copy(source, out);
}

void add_into(const Tensor& x, const Tensor& out) {
  const WriteScope writing(out);
  backend_of(out).binary(Binary::kAdd, out, x.broadcast_to(out.shape()), out);
}

Tensor clone(const Tensor& x, DType dtype) {
  Tensor out = Tensor::empty(x.shape(), x.options().with(dtype));
  copy_into(x, out);
  return out;
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

Tensor converted(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : clone(x, dtype); }

Tensor moved(const Tensor& x, Device device) {
  if (x.device() == device) return x;
  return (x.extent() > x.nbytes() ? clone(x) : x).to(device);
}

Tensor reshaped(const Tensor& x, const Shape& shape) { return contiguous(x).view(shape); }

Tensor as_rows(const Tensor& x) {
  const int64_t width = x.size(-1);
  return reshaped(x, {x.shape().without(-1).numel(), width});
}

Tensor around_axes(const Tensor& x, int first, int last) {
  const Shape& shape = x.shape();
  return reshaped(x, {shape.range(0, first).numel(), shape.range(first, last + 1).numel(),
                      shape.range(last + 1, shape.rank()).numel()});
}

Tensor binary(Binary op, const Tensor& a, const Tensor& b) {
  const Shape shape = broadcast_shapes("binary", a.shape(), b.shape());
  Tensor out = Tensor::empty(shape, a.options());
  backend_of(out).binary(op, a.broadcast_to(shape), b.broadcast_to(shape), out);
  return out;
}

Tensor reduce(Reduction op, const Tensor& x, const Axes& axes) {
  // One kernel call for each run of neighbouring axes, innermost first.
  Tensor result = x;
  for (int end = axes.rank(); end > 0;) {
    int begin = end - 1;
    while (begin > 0 && axes[begin - 1] + 1 == axes[begin]) --begin;
    const Tensor in =
        around_axes(result, static_cast<int>(axes[begin]), static_cast<int>(axes[end - 1]));
    Shape shape = result.shape();
    for (; end > begin; --end) shape[static_cast<int>(axes[end - 1])] = 1;

    result = Tensor::empty(shape, x.options().with(widen(x.dtype())));
    backend_of(in).reduce(op, in, result.view(in.shape().without(1)));
    if (op == Reduction::kSumOfSquares) op = Reduction::kSum;
  }
  return result;
}

Tensor reduce(Reduction op, const Tensor& x) {
  return reduce(op, reshaped(x, {x.numel()}), {0}).view({});
}

void sum_rows(const Tensor& x, const Tensor& out) {
  backend_of(x).reduce(Reduction::kSum, contiguous(x.transpose(0, 1)).unsqueeze(0),
                       out.unsqueeze(0));
}

bool all_finite(const Tensor& x) {
  return std::isfinite(reduce(Reduction::kSumOfSquares, x).item());
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const int extra = x.rank() - shape.rank();
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) != 1 && (axis < extra || shape[axis - extra] == 1)) axes.push_back(axis);
  }
  return reduce(Reduction::kSum, x, axes).view(shape);
}

}  // namespace tapegrad::kernels
