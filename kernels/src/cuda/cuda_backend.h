#pragma once

#include "cuda/switches.h"
#include "tapegrad/kernels/backend.h"

namespace tapegrad::kernels::cuda {

/// The kernels for GPUs. Element-wise ones, reductions and look-ups take any dtype, and the rest
/// float32; all but softmax and the losses also bfloat16. Indices and sequences stay with the CPU,
/// where they were checked, and are uploaded.
class CudaBackend final : public Backend {
 public:
#include "backend_overrides-inl.h"

  int64_t token_bucket() const override { return switches().exact_tokens ? 1 : 64; }
  void activation_backward(Unary op, const Tensor& saved, const Tensor& grad,
                           const Tensor& out) const override;
};

}  // namespace tapegrad::kernels::cuda
