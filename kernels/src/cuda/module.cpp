#include "cuda/context.h"
#include "cuda/cuda_backend.h"
#include "cuda/nccl_group.h"
#include "cuda/switches.h"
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
    switches();  // Which throws for an unknown one.
  }

  int device_count() const override { return std::min(count_, Context::kMaxDevices); }
  const Backend& backend() const override { return backend_; }

  std::byte* allocate(Device device, int64_t bytes) override {
    return Context::of(device).allocate(bytes);
  }
  void release(Device device, std::byte* block, int64_t bytes) override {
    Context::of(device).release(block, bytes);
  }

  std::byte* copy_to_gpu(Device from, const std::byte* source, Device gpu, int64_t bytes) override {
    if (from.is_cpu()) return Context::of(gpu).compute().upload(source, bytes);
    return Context::of(gpu).copy_from(Context::of(from), source, bytes);
  }
  void copy_to_cpu(Device gpu, const std::byte* source, std::byte* destination,
                   int64_t bytes) override {
    Context::of(gpu).download(source, destination, bytes);
  }

  std::string new_group_ticket() override { return NcclGroup::new_ticket(); }
  std::unique_ptr<GpuGroup> join_group(Device gpu, const std::string& ticket, int rank,
                                       int size) override {
    return std::make_unique<NcclGroup>(gpu, ticket, rank, size);
  }

  void report_work() override { Context::report_all_work(); }

 private:
  int count_ = 0;
  CudaBackend backend_;
};

}  // namespace
}  // namespace tapegrad::kernels::cuda

tapegrad::Accelerator* tapegrad_cuda_module_4() {
  static auto* const accelerator = new tapegrad::kernels::cuda::CudaAccelerator();
  return accelerator;
}
