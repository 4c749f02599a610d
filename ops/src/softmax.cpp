#include "tapegrad/ops/softmax.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

using kernels::as_rows;
using kernels::backend_of;

Variable normalize(const char* name, kernels::Softmax form, const Variable& x, int axis) {
  require_same_floats(name, {x});
  if (is_narrow(x.dtype())) return normalize(name, form, widened(x), axis);
  if (normalize_axis(name, axis, x.rank()) != x.rank() - 1) {
    return transpose(normalize(name, form, transpose(x, axis, -1), -1), axis, -1);
  }

  const Op op(name);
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
