#include "tapegrad/ops/concat.h"

#include <fmt/format.h>

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

struct Joined {
  Shape shape;
  DType dtype;
  int axis;
  std::vector<int64_t> starts;  // Of each part along the axis, and then the end.
};

Joined plan(const char* op, const std::vector<Variable>& parts, int axis) {
  require(!parts.empty(), "{}: needs at least one tensor", op);
  Joined joined{parts[0].shape(), parts[0].dtype(), normalize_axis(op, axis, parts[0].rank()), {0}};
  for (const Variable& part : parts) {
    require(part.rank() == joined.shape.rank() &&
                part.shape().without(joined.axis) == joined.shape.without(joined.axis),
            "{}: cannot join {} and {} along axis {}", op, parts[0].shape(), part.shape(), axis);
    require_same_device(op, parts[0], part);
    joined.dtype = promote(joined.dtype, part.dtype());
    joined.starts.push_back(joined.starts.back() + part.size(joined.axis));
  }
  joined.shape[joined.axis] = joined.starts.back();
  return joined;
}

Variable record_join(const Op& op, const Tensor& out, const std::vector<Variable>& parts,
                     const Joined& joined) {
  return record_op(op, out, std::span(parts), [joined](const Tensor& grad, GradSinks inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i].add(grad.slice(joined.axis, joined.starts[i], joined.starts[i + 1]));
    }
  });
}

}  // namespace

Variable concat(const std::vector<Variable>& parts, int axis) {
  const Op op("concat");
  const Joined joined = plan("concat", parts, axis);
  const Tensor out = Tensor::empty(joined.shape, parts[0].options().with(joined.dtype));
  for (size_t i = 0; i < parts.size(); ++i) {
    kernels::copy_into(parts[i].value(),
                       out.slice(joined.axis, joined.starts[i], joined.starts[i + 1]));
  }
  return record_join(op, out, parts, joined);
}

Variable stack(const std::vector<Variable>& parts, int axis) {
  require(!parts.empty(), "stack: needs at least one tensor");
  std::vector<Variable> layers;
  for (const Variable& part : parts) {
    require(part.shape() == parts[0].shape(), "stack: the shapes {} and {} differ",
            parts[0].shape(), part.shape());
    layers.push_back(unsqueeze(part, axis));
  }
  return concat(layers, axis);
}

bool lie_back_to_back(const std::vector<Variable>& parts) {
  if (parts.empty()) return true;
  int64_t offset = parts[0].value().offset();
  return std::ranges::all_of(parts, [&](const Variable& part) {
    const Tensor& x = part.value();
    return x.storage() == parts[0].value().storage() && x.is_contiguous() &&
           x.offset() == std::exchange(offset, offset + x.numel());
  });
}

Variable adjoin(const std::vector<Variable>& parts) {
  const Joined joined = plan("adjoin", parts, 0);
  if (!lie_back_to_back(parts)) return concat(parts);
  const Tensor& first = parts[0].value();
  const Tensor out =
      first.as_strided(joined.shape, contiguous_strides(joined.shape), first.offset());
  return record_join("adjoin", out, parts, joined);
}

Variable pad(const Variable& x, const std::vector<int64_t>& widths, double value) {
  const Op op("pad");
  const int axes = static_cast<int>(widths.size() / 2);
  require(
      widths.size() % 2 == 0 && axes <= x.rank() &&
          std::ranges::all_of(widths, [](int64_t width) { return std::in_range<uint32_t>(width); }),
      "pad: [{}] is not a pair of widths, from zero up, for each of some last axes of {}",
      fmt::join(widths, ", "), x.shape());

  Shape shape = x.shape();
  for (int i = 0; i < 2 * axes; ++i) shape[-1 - i / 2] += widths[i];
  const auto interior = [widths, axes](Tensor padded) {
    for (int i = 0; i < 2 * axes; i += 2) {
      const int axis = -1 - i / 2;
      padded = padded.slice(axis, widths[i], padded.size(axis) - widths[i + 1]);
    }
    return padded;
  };
  const Tensor out = full(shape, value, x.options());
  kernels::copy_into(x.value(), interior(out));

  return record_op(op, out, {x}, [interior](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(interior(grad));
  });
}

}  // namespace tapegrad
