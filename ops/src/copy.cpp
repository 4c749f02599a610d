#include "tapegrad/ops/copy.h"

#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

Variable copy_as(const Op& op, const Variable& x, DType dtype) {
  return record_op(op, kernels::clone(x.value(), dtype), {x},
                   [](const Tensor& grad, GradSinks inputs) { inputs[0].add(grad); });
}

}  // namespace

Variable clone(const Variable& x) { return copy_as("clone", x, x.dtype()); }

Variable cast(Variable x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return copy_as("cast", x, dtype);
}

Variable to(const Variable& x, Device device) {
  if (x.device() == device) return x;
  const Op op("to");
  return record_op(op, kernels::moved(x.value(), device), {x},
                   [](const Tensor& grad, GradSinks inputs) { inputs[0].add(grad); });
}

}  // namespace tapegrad
