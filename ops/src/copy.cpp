#include "tapegrad/ops/copy.h"

#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

Variable copy_to(const Op& op, const Variable& x, const Tensor& out) {
  kernels::copy_into(x.value(), out);
  return record_op(op, out, {x}, [](const Tensor& grad, GradSinks inputs) { inputs[0].add(grad); });
}

}  // namespace

Variable clone(const Variable& x) {
  return copy_to("clone", x, Tensor::empty(x.shape(), x.options()));
}

Variable clone_layout(const Variable& x) {
  return copy_to("clone", x, kernels::empty_like({&x.value()}, x.dtype()));
}

Variable cast(Variable x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return copy_to("cast", x, kernels::empty_like({&x.value()}, dtype));
}

Variable to(const Variable& x, Device device) {
  if (x.device() == device) return x;
  const Op op("to");
  return record_op(op, kernels::moved(x.value(), device), {x},
                   [](const Tensor& grad, GradSinks inputs) { inputs[0].add(grad); });
}

}  // namespace tapegrad
