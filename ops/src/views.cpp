#include "tapegrad/ops/views.h"

#include <fmt/format.h>

#include <numeric>

#include "tapegrad/autograd/record.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

/// An op that shows part of its input through `view`, a function of a tensor. The same view of the
/// input's gradient is where the output's gradient belongs.
template <class View>
Variable partial_view(const char* op, const Variable& x, const View& view) {
  return record_op(op, view(x.value()), {x}, [view](const Tensor& grad, GradSinks inputs) {
    kernels::add_into(grad, view(inputs[0].accumulator()));
  });
}

using Cut = std::function<std::vector<Tensor>(const Tensor&)>;

/// The contiguous tensor of `shape` that `pieces` were cut from, or an undefined one.
Tensor rejoined(std::span<const Tensor> pieces, const Shape& shape, const Cut& pieces_of) {
  const Tensor& first = pieces[0];
  if (!first.defined() || first.storage()->bytes() != shape.numel() * size_of(first.dtype()))
    return {};
  const Tensor whole = Tensor::on(first.storage(), shape, first.options());
  const auto is_same_view = [](const Tensor& a, const Tensor& b) {
    return a.storage() == b.storage() && a.offset() == b.offset() && a.strides() == b.strides();
  };
  return std::ranges::equal(pieces_of(whole), pieces, is_same_view) ? whole : Tensor();
}

/// An op that cuts all of its input into the views that `pieces_of` gives.
std::vector<Variable> partition(const char* op, const Variable& x, const Cut& pieces_of) {
  const auto backward = [pieces_of](std::span<const Tensor> grads, GradSinks inputs) {
    if (const Tensor ready = rejoined(grads, inputs[0].shape(), pieces_of); ready.defined())
      return inputs[0].add(ready);
    const auto [whole, write] = inputs[0].target();
    const std::vector<Tensor> pieces = pieces_of(whole);
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (write == kernels::Write::kAccumulate) {
        if (grads[i].defined()) kernels::add_into(grads[i], pieces[i]);
      } else if (grads[i].defined()) {
        kernels::copy_into(grads[i], pieces[i]);
      } else {
        kernels::backend_of(whole).fill(0, pieces[i]);
      }
    }
  };
  return record_outputs(op, pieces_of(x.value()), {&x, 1}, backward);
}

Shape with_inferred_size(const Shape& from, Shape to) {
  const auto* unknown = std::ranges::find(to, -1);
  if (unknown == to.end()) return to;
  const int axis = static_cast<int>(unknown - to.begin());
  int64_t size = from.numel();
  for (const int64_t known : to.without(axis)) {
    require(known > 0 && size % known == 0, "reshape: cannot turn {} into {}", from, to);
    size /= known;
  }
  return to.with(axis, size);
}

}  // namespace

Variable reshape(const Variable& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  const Op op("reshape");
  return record_op(op, kernels::view_or_copy(x.value(), with_inferred_size(x.shape(), shape)), {x},
                   [](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(kernels::view_or_copy(grad, inputs[0].shape()));
                   });
}

Variable unsqueeze(const Variable& x, int axis) {
  return reshape(x, x.value().unsqueeze(axis).shape());
}

Variable squeeze(const Variable& x, int axis) {
  const int position = normalize_axis("squeeze", axis, x.rank());
  return x.size(position) == 1 ? reshape(x, x.shape().without(position)) : x;
}

Variable transpose(const Variable& x, int axis0, int axis1) {
  return record_op("transpose", x.value().transpose(axis0, axis1), {x},
                   [axis0, axis1](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(grad.transpose(axis0, axis1));
                   });
}

Variable permute(const Variable& x, const Axes& axes) {
  return record_op("permute", x.value().permute(axes), {x},
                   [axes](const Tensor& grad, GradSinks inputs) {
                     inputs[0].add(grad.permute(inverse_permutation(axes)));
                   });
}

Variable broadcast_to(const Variable& x, const Shape& shape) {
  return record_op("broadcast_to", x.value().broadcast_to(shape), {x},
                   [](const Tensor& grad, GradSinks inputs) { inputs[0].add(grad); });
}

Variable slice(const Variable& x, int axis, int64_t start, int64_t stop, int64_t step) {
  const int64_t size = x.size(normalize_axis("slice", axis, x.rank()));
  const int64_t first = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size);
  const int64_t last = std::clamp(stop < 0 ? stop + size : stop, first, size);
  return partial_view("slice", x,
                      [=](const Tensor& whole) { return whole.slice(axis, first, last, step); });
}

Variable select(const Variable& x, int axis, int64_t index) {
  return partial_view("select", x, [=](const Tensor& whole) { return whole.select(axis, index); });
}

Variable diagonal(const Variable& x, int axis0, int axis1) {
  const auto [low, high] = std::minmax(
      {normalize_axis("diagonal", axis0, x.rank()), normalize_axis("diagonal", axis1, x.rank())});
  require(low != high, "diagonal: needs two different axes, got {} twice", low);
  return partial_view("diagonal", x, [a = low, b = high](const Tensor& whole) {
    return whole.as_strided(
        whole.shape().without(b).without(a).append(std::min(whole.size(a), whole.size(b))),
        whole.strides().without(b).without(a).append(whole.stride(a) + whole.stride(b)),
        whole.offset());
  });
}

std::vector<Variable> split(const Variable& x, const std::vector<int64_t>& sizes, int axis) {
  const auto pieces_of = [sizes, axis](const Tensor& whole) {
    std::vector<Tensor> pieces;
    int64_t start = 0;
    for (const int64_t size : sizes) {
      pieces.push_back(whole.slice(axis, start, start + size));
      start += size;
    }
    return pieces;
  };
  const int64_t total = x.size(normalize_axis("split", axis, x.rank()));
  require(std::ranges::all_of(sizes, [&](int64_t size) { return size >= 0 && size <= total; }) &&
              std::reduce(sizes.begin(), sizes.end()) == total,
          "split: the sizes [{}] do not add up to axis {} of {}", fmt::join(sizes, ", "), axis,
          x.shape());

  return partition("split", x, pieces_of);
}

std::vector<Variable> unbind(const Variable& x, int axis) {
  return partition("unbind", x,
                   [along = normalize_axis("unbind", axis, x.rank())](const Tensor& whole) {
                     std::vector<Tensor> pieces(whole.size(along));
                     for (int64_t i = 0; i < whole.size(along); ++i)
                       pieces[i] = whole.select(along, i);
                     return pieces;
                   });
}

}  // namespace tapegrad
