#include "tapegrad/ops/sorting.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/indexing.h"

namespace tapegrad {
namespace {

Variable first_positions(const char* name, const Variable& x, std::optional<int64_t> count,
                         int axis, Order order) {
  const Op op(name);
  const Tensor lines = x.value().transpose(normalize_axis(name, axis, x.rank()), -1);
  const int64_t wanted = count.value_or(lines.size(-1));
  require(wanted >= 0 && wanted <= lines.size(-1), "{}: cannot take {} elements from axis {} of {}",
          name, wanted, axis, x.shape());

  const Shape shape = lines.shape().with(-1, wanted);
  if (lines.stride(-1) == 0) {  // Equal elements keep their order.
    const Tensor in_order = arange(wanted).to(x.device()).broadcast_to(shape);
    return record_constant(op, in_order.transpose(axis, -1), {x});
  }
  const Tensor out = Tensor::empty(shape, x.options().with(DType::kInt64));
  kernels::backend_of(lines).argsort(order, kernels::as_rows(lines), kernels::as_rows(out));
  return record_constant(op, out.transpose(axis, -1), {x});
}

/// With elements of their own, which can be written to.
Variable unshared(const Variable& indices) {
  return indices.value().is_broadcast() ? clone(indices) : indices;
}

}  // namespace

Variable argsort(const Variable& x, int axis, Order order) {
  return unshared(first_positions("argsort", x, {}, axis, order));
}

Sorted sort(const Variable& x, int axis, Order order) {
  const Variable indices = first_positions("sort", x, {}, axis, order);
  return {gather(x, axis, indices.value()), unshared(indices)};
}

Sorted topk(const Variable& x, int64_t count, int axis, Order order) {
  const Variable indices = first_positions("topk", x, count, axis, order);
  return {gather(x, axis, indices.value()), unshared(indices)};
}

}  // namespace tapegrad
