#include "tapegrad/kernels/backend.h"

#include "cpu/cpu_backend.h"
#include "reference/reference_backend.h"
#include "tapegrad/core/accelerator.h"

namespace tapegrad::kernels {

const Backend& backend_of(const Tensor& x) {
  static const CpuBackend cpu;
  static const ReferenceBackend reference;
  if (!x.device().is_cpu()) return accelerator_of(x.device()).backend();
  if (x.dtype() == DType::kFloat32) return cpu;
  return reference;
}

bool has_blas_layout(const Tensor& x) {
  const auto lies_along = [&](int inner, int outer) {
    return (x.size(inner) == 1 || x.stride(inner) == 1) &&
           (x.size(outer) == 1 || x.stride(outer) >= x.size(inner));
  };
  return lies_along(-1, -2) || lies_along(-2, -1);
}

}  // namespace tapegrad::kernels
