#include "tapegrad/ops/dropout.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {

Variable dropout(Variable x, double probability) {
  require_same_floats("dropout", {x});
  const kernels::DropoutMask mask = checked_dropout("dropout", probability);
  if (!mask.active()) return x;

  if (kernel_dtype(x) != x.dtype()) x = widened(std::move(x));
  const Op op("dropout");
  const Tensor out = reuse_or_empty(x);
  kernels::backend_of(out).dropout(mask, kernels::contiguous(x.value()), out);

  return record_op(op, out, {std::move(x)}, [mask](const Tensor& grad, GradSinks inputs) {
    const Tensor result = reuse_or_empty(grad);
    kernels::backend_of(grad).dropout(mask, kernels::contiguous(grad), result);
    inputs[0].add(result);
  });
}

}  // namespace tapegrad
