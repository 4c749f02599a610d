#pragma once

#include <cuda_runtime_api.h>

namespace tapegrad::kernels::cuda {

/// Throws an Error, "CUDA failed to `action`: ...", unless the call succeeded.
void check(cudaError_t status, const char* action);

/// Makes a GPU the thread's current one, and then that of an enclosing scope. It never goes back to
/// the runtime's default, which would take memory on GPU 0.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int outer_;
};

}  // namespace tapegrad::kernels::cuda
