#include "cuda/context.h"
#include "cuda/cuda_backend.h"
#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {
namespace {

class CudaAccelerator final : public Accelerator {
 public:
  CudaAccelerator() {
    const cudaError_t status = cudaGetDeviceCount(&count_);
    require(status != cudaErrorInsufficientDriver && status != cudaErrorStubLibrary,
            "no NVIDIA driver for CUDA {} is installed", CUDART_VERSION / 1000);
    require(status != cudaErrorNoDevice, "the NVIDIA driver sees no GPU");
    check(status, "count the GPUs");
  }

  int device_count() const override { return std::min(count_, Context::kMostDevices); }
  const Backend& backend() const override { return backend_; }

  std::byte* allocate(Device device, int64_t bytes) override {
    return Context::of(device).arena().allocate(bytes);
  }
  void release(Device device, std::byte* block, int64_t bytes) override {
    Context::of(device).arena().release(block, bytes);
  }

  void copy(Device from, const std::byte* source, Device to, std::byte* destination,
            int64_t bytes) override {
    if (from.is_cpu()) return Context::of(to).upload(source, destination, bytes);
    if (to.is_cpu()) return Context::of(from).download(source, destination, bytes);
    Context::of(to).copy_from(Context::of(from), source, destination, bytes);
  }
  void synchronize(Device device) override { Context::of(device).synchronize(); }

 private:
  int count_ = 0;
  CudaBackend backend_;
};

}  // namespace
}  // namespace tapegrad::kernels::cuda

tapegrad::Accelerator* tapegrad_cuda_module_1() {
  static auto* const accelerator = new tapegrad::kernels::cuda::CudaAccelerator();
  return accelerator;
}
