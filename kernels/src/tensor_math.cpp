#include "tapegrad/kernels/tensor_math.h"

#include <cmath>
#include <utility>

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"

namespace tapegrad::kernels {
namespace {

/// The axes from the outermost in memory to the innermost. The first operand that moves along both
/// of two axes decides their order; where none does, they stay as they are.
Axes memory_order(std::initializer_list<const Tensor*> operands) {
  const Shape& shape = (*operands.begin())->shape();
  const auto compare = [&](int64_t first, int64_t second) {
    const auto [a, b] = std::pair(static_cast<int>(first), static_cast<int>(second));
    for (const Tensor* x : operands) {
      const Strides& strides = x->strides();
      if (shape[a] > 1 && shape[b] > 1 && strides[a] > 0 && strides[b] > 0)
        return strides[a] <=> strides[b];
    }
    return std::strong_ordering::equal;
  };
  Axes order;
  for (int axis = 0; axis < shape.rank(); ++axis) order.push_back(axis);
  for (int axis = shape.rank() - 2; axis >= 0; --axis) {
    for (int place = axis, inner = axis + 1; inner < shape.rank(); ++inner) {
      const std::strong_ordering stride = compare(axis, order[inner]);
      if (std::is_gt(stride)) break;
      if (std::is_lt(stride)) std::swap(order[inner], order[std::exchange(place, inner)]);
    }
  }
  return order;
}

/// Reduces each distinct element once.
Tensor reduce_broadcast(Reduction op, const Tensor& x, const Axes& axes) {
  Shape shape = x.shape();
  int64_t copies = 1;
  for (const int64_t given : axes) {
    const int axis = static_cast<int>(given);
    if (x.stride(axis) == 0) copies *= x.size(axis);
    shape[axis] = 1;
  }
  const Tensor once = reduce(op, unbroadcast(x), axes).broadcast_to(shape);
  if (across_parts(op) != Reduction::kSum) return contiguous(once);
  return binary(Binary::kMultiply, once, full({}, static_cast<double>(copies), once.options()));
}

}  // namespace

void require_writable(const Tensor& x) {
  require(!x.is_broadcast(),
          "cannot write to a broadcast tensor, whose elements share memory; clone it first");
}

void copy_into(const Tensor& x, const Tensor& out) {
  require_writable(out);
  const WriteScope writing(out);
  const Tensor source = moved(x, out.device()).broadcast_to(out.shape());
  // A copy involves no arithmetic, so the tuned backend takes float64 too.
  backend_of(out.options().with(DType::kFloat32)).copy(source, out);
}

void add_into(const Tensor& x, const Tensor& out) {
  const WriteScope writing(out);
  backend_of(out).binary(Binary::kAdd, out, x.broadcast_to(out.shape()), out);
}

Tensor empty_like(std::initializer_list<const Tensor*> operands, DType dtype) {
  const Tensor& x = **operands.begin();
  const TensorOptions options = x.options().with(dtype);
  if (x.is_contiguous()) return Tensor::empty(x.shape(), options);
  const Axes order = memory_order(operands);
  return Tensor::empty(x.permute(order).shape(), options).permute(inverse_permutation(order));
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

Tensor unbroadcast(Tensor x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) > 1 && x.stride(axis) == 0) x = x.slice(axis, 0, 1);
  }
  return x;
}

Tensor reshaped(const Tensor& x, const Shape& shape) {
  return x.is_contiguous() ? x.view(shape) : clone(x).view(shape);
}

Tensor view_or_copy(const Tensor& x, const Shape& shape) {
  std::optional<Tensor> view = x.try_view(shape);
  return view ? *std::move(view) : reshaped(x, shape);
}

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
  if (!axes.empty() && !x.is_contiguous()) {
    if (x.is_broadcast()) return reduce_broadcast(op, x, axes);
    // A transposed tensor is read as it lies.
    const Axes order = memory_order({&x});
    Axes moved_axes;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::ranges::count(axes, order[axis]) > 0) moved_axes.push_back(axis);
    }
    return reduce(op, contiguous(x.permute(order)), moved_axes).permute(inverse_permutation(order));
  }

  // One kernel call for each run of neighbouring axes, innermost first.
  const DType dtype = across_parts(op) == Reduction::kSum ? sum_dtype(x.dtype()) : widen(x.dtype());
  Tensor result = x;
  for (int end = axes.rank(); end > 0;) {
    int begin = end - 1;
    while (begin > 0 && axes[begin - 1] + 1 == axes[begin]) --begin;
    const Tensor in =
        around_axes(result, static_cast<int>(axes[begin]), static_cast<int>(axes[end - 1]));
    Shape shape = result.shape();
    for (; end > begin; --end) shape[static_cast<int>(axes[end - 1])] = 1;

    result = Tensor::empty(shape, x.options().with(dtype));
    backend_of(in).reduce(op, in, result.view(in.shape().without(1)));
    op = across_parts(op);
  }
  return axes.empty() ? converted(x, dtype) : result;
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

Tensor index_along(int axis, const Tensor& ids, const Shape& shape) {
  Strides strides = shape;
  for (int other = 0; other < shape.rank(); ++other) strides[other] = other == axis ? 1 : 0;
  return ids.as_strided(shape, strides, ids.offset());
}

}  // namespace tapegrad::kernels
