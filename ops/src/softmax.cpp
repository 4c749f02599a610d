#include "tapegrad/ops/softmax.h"

#include <limits>

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/reduction.h"

namespace tapegrad {
namespace {

using kernels::as_rows;
using kernels::backend_of;

/// The kernel takes contiguous rows. For any other axis, a few passes that follow the memory are
/// faster than transposing there and back.
Variable normalize_across(const Op& op, kernels::Softmax form, const Variable& x, int axis) {
  using kernels::Binary;
  const Axes axes{axis};
  const bool is_plain = form == kernels::Softmax::kPlain;
  const kernels::Backend& backend = backend_of(x.value());
  const auto at_least = [&](const Tensor& values, double bound) {
    backend.binary(Binary::kMaximum, values,
                   full({}, bound, x.options()).broadcast_to(values.shape()), values);
    return values;
  };
  // With these bounds, a line that is all -inf stays so, and has a total of 1.
  const double lowest = x.dtype() == DType::kFloat64 ? std::numeric_limits<double>::lowest()
                                                     : std::numeric_limits<float>::lowest();
  const Tensor peaks = at_least(reduce(kernels::Reduction::kMax, x.value(), axes), lowest);
  const Tensor out = kernels::empty_like({&x.value()}, x.dtype());
  const Tensor terms = is_plain ? out : kernels::empty_like({&out}, x.dtype());
  backend.binary(Binary::kSubtract, x.value(), peaks.broadcast_to(x.shape()), out);
  backend.unary(kernels::Unary::kExp, out, terms);
  const Tensor totals = at_least(reduce(kernels::Reduction::kSum, terms, axes), 1);
  if (!is_plain) backend.unary(kernels::Unary::kLog, totals, totals);
  backend.binary(is_plain ? Binary::kDivide : Binary::kSubtract, out,
                 totals.broadcast_to(x.shape()), out);

  return record_op(op, out, {x}, [=, y = Saved(out)](const Tensor& grad, GradSinks inputs) {
    inputs[0].add(is_plain ? (grad - sum(grad * *y, axes, true)) * *y
                           : grad - exp(*y) * sum(grad, axes, true));
  });
}

Variable normalize(const char* name, kernels::Softmax form, const Variable& x, int axis) {
  require_same_floats(name, {x});
  if (is_narrow(x.dtype())) return normalize(name, form, widened(x), axis);
  const Op op(name);
  const int along = normalize_axis(name, axis, x.rank());
  if (along != x.rank() - 1 && x.numel() > 0) return normalize_across(op, form, x, along);

  const Tensor out = Tensor::empty(x.shape(), x.options());
  backend_of(out).softmax(form, as_rows(x.value()), as_rows(out));

  return record_op(op, out, {x}, [form, out = Saved(out)](const Tensor& grad, GradSinks inputs) {
    const Tensor result = reuse_or_empty(grad);
    backend_of(grad).softmax_backward(form, as_rows(*out), as_rows(grad), as_rows(result));
    inputs[0].add(result);
  });
}

}  // namespace

Variable softmax(const Variable& x, int axis) {
  return normalize("softmax", kernels::Softmax::kPlain, x, axis);
}

Variable log_softmax(const Variable& x, int axis) {
  return normalize("log_softmax", kernels::Softmax::kLog, x, axis);
}

}  // namespace tapegrad
