#include "checks.h"

#include <bitset>

#include "tapegrad/core/random.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/copy.h"

namespace tapegrad {

void require_same_device(const char* op, const Variable& a, const Variable& b) {
  require(a.device() == b.device(), "{}: cannot mix {} and {}; move one with to()", op, a.device(),
          b.device());
}

Variable as_input_on(Device device, Variable x) {
  if (x.device() == device) return x;
  require(x.device().is_cpu() && !x.requires_grad(),
          "a tensor of {} is on {}, but the op runs on {}; move it with to()", x.shape(),
          x.device(), device);
  return to(x, device);
}

void require_same_floats(const char* op, std::initializer_list<Variable> inputs) {
  const DType dtype = inputs.begin()->dtype();
  require(is_floating(dtype), "{}: needs floating-point tensors, got {}", op, dtype);
  for (const Variable& input : inputs) {
    if (!input.defined()) continue;
    require(widen(input.dtype()) == widen(dtype), "{}: cannot mix {} and {}", op, dtype,
            input.dtype());
    require_same_device(op, *inputs.begin(), input);
  }
}

DType checked_product_dtype(const char* op, std::initializer_list<Variable> inputs) {
  require_same_floats(op, inputs);
  const TensorOptions first = inputs.begin()->options();
  return product_dtype(first.with(widen(first.dtype)));
}

Variable widened(Variable x) {
  const DType dtype = widen(x.dtype());
  return cast(std::move(x), dtype);
}

std::optional<kernels::Unary> kernel_of(Activation activation) {
  using kernels::Unary;
  switch (activation) {
    case Activation::kRelu: return Unary::kRelu;
    case Activation::kGelu: return Unary::kGelu;
    case Activation::kGeluTanh: return Unary::kGeluTanh;
    case Activation::kTanh: return Unary::kTanh;
    case Activation::kNone: break;
  }
  return std::nullopt;
}

Axes checked_axes(const char* op, const Axes& axes, int rank) {
  std::bitset<Shape::kMaxRank> named;
  for (const int64_t axis : axes) named.set(normalize_axis(op, axis, rank));
  require(static_cast<int>(named.count()) == axes.rank(), "{}: an axis is repeated in {}", op,
          axes);
  Axes ascending;
  for (int axis = 0; axis < rank; ++axis) {
    if (named[axis]) ascending.push_back(axis);
  }
  return ascending;
}

Tensor checked_ids(const char* op, const Tensor& ids, int64_t count,
                   std::optional<int64_t> ignored) {
  require(ids.defined() && is_integer(ids.dtype()), "{}: indices must be integers, got {}", op,
          ids.dtype());
  const Tensor distinct = kernels::contiguous(
      kernels::converted(kernels::moved(kernels::unbroadcast(ids), Device()), DType::kInt64));
  const std::span values(distinct.data<int64_t>(), distinct.numel());
  uint64_t signs = 0;  // Of each id and of the room above it, found without a branch.
  for (const uint64_t id : values) signs |= id | (count - 1 - id);
  if (signs >> 63 == 0) return distinct.broadcast_to(ids.shape());
  for (const int64_t id : values) {
    if ((id < 0 || id >= count) && id != ignored)
      fail<IndexError>("{}: index {} is out of range for size {}", op, id, count);
  }
  return distinct.broadcast_to(ids.shape());
}

Tensor checked_id_list(const char* op, const Tensor& ids, int64_t count,
                       std::optional<int64_t> ignored) {
  const Tensor checked = checked_ids(op, ids, count, ignored);
  return kernels::reshaped(checked, {checked.numel()});
}

kernels::DropoutMask checked_dropout(const char* op, double probability) {
  require(probability >= 0 && probability <= 1,
          "{}: a dropout probability must be from 0 to 1, got {}", op, probability);
  if (probability == 0) return {};
  return {.probability = probability, .stream = next_dropout_stream()};
}

}  // namespace tapegrad
