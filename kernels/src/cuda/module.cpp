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
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
      int driver = 0;
      require(cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0,
              "no NVIDIA driver is installed");
      fail("the NVIDIA driver is for CUDA {}.{}, and this build needs one for {}", driver / 1000,
           driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    require(status != cudaErrorNoDevice, "the NVIDIA driver sees no GPU");
    check(status, "count the GPUs");
    for (int index = 0; index < std::min(count, Context::kMaxDevices); ++index) {
      capabilities_.push_back(10 * attribute(cudaDevAttrComputeCapabilityMajor, index) +
                              attribute(cudaDevAttrComputeCapabilityMinor, index));
    }
    switches();  // Which throws for an unknown one.
  }

  int device_count() const override { return static_cast<int>(capabilities_.size()); }
  int compute_capability(Device gpu) const override { return capabilities_.at(gpu.index()); }
  const Backend& backend() const override { return backend_; }

  std::byte* allocate(Device device, int64_t bytes) override {
    return Context::of(device).allocate(bytes);
  }
  void release(Device device, std::byte* block, int64_t bytes) override {
    Context::of(device).arena().release(block, bytes);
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
  static int attribute(cudaDeviceAttr which, int index) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, index), "describe a GPU");
    return value;
  }

  std::vector<int> capabilities_;
  CudaBackend backend_;
};

}  // namespace
}  // namespace tapegrad::kernels::cuda

tapegrad::Accelerator* tapegrad_cuda_module_5() {
  static auto* const accelerator = new tapegrad::kernels::cuda::CudaAccelerator();
  return accelerator;
}
