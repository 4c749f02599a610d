#include "tapegrad/kernels/backend.h"

#include "cpu/cpu_backend.h"
#include "reference/reference_backend.h"
#include "tapegrad/core/accelerator.h"

namespace tapegrad::kernels {

const Backend& backend_of(TensorOptions options) {
  static const CpuBackend cpu;
  static const ReferenceBackend reference;
  if (!options.device.is_cpu()) return accelerator_of(options.device).backend();
  if (options.dtype == DType::kFloat64) return reference;
  return cpu;
}

bool has_blas_layout(const Tensor& x) {
  const auto lies_along = [&](int inner, int outer) {
    return (x.size(inner) == 1 || x.stride(inner) == 1) &&
           (x.size(outer) == 1 || x.stride(outer) >= x.size(inner));
  };
  return lies_along(-1, -2) || lies_along(-2, -1);
}

}  // namespace tapegrad::kernels
