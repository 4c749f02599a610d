// These definitions take the place of the shared libraries'. A function that is missing here
// reaches the real one: cuBLASLt's descriptors work without a GPU, and the rest fail.

#include "idle_cuda.h"

#include <cublasLt.h>
#include <sys/mman.h>

#include <cstring>
#include <utility>

#include "cuda/cudnn.h"

namespace idle_cuda {
namespace {

Counts counts;

void hash(uint64_t value) { counts.sequence = (counts.sequence ^ value) * 0x100000001B3; }

cudaError_t succeed() {
  ++counts.calls;
  return cudaSuccess;
}

cudaError_t map(void** pointer, size_t bytes, int access) {
  *pointer = mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return *pointer == MAP_FAILED ? cudaErrorMemoryAllocation : succeed();
}

}  // namespace

Counts take_counts() { return std::exchange(counts, {}); }

}  // namespace idle_cuda

using namespace idle_cuda;

namespace tapegrad::kernels::cuda::cudnn {

class IdleGraph final : public Graph {
  int64_t workspace_bytes() const override { return 256; }
  void execute(const Operands& /*operands*/, void* /*workspace*/,
               cudaStream_t /*stream*/) const override {
    ++counts.attention_calls;
    hash(reinterpret_cast<uintptr_t>(this));
    succeed();
  }
};

class IdleLibrary final : public Library {
  size_t version() const override { return 91900; }
  std::unique_ptr<Graph> build(const Problem& /*problem*/,
                               std::string_view /*described_gpu*/) const override {
    return std::make_unique<IdleGraph>();
  }
};

const Library& library() {
  static const IdleLibrary idle;
  return idle;
}

}  // namespace tapegrad::kernels::cuda::cudnn

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return succeed();
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? 9 : 0;
  return succeed();
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return map(pointer, bytes, PROT_NONE); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return map(pointer, bytes, PROT_READ | PROT_WRITE);
}

cudaError_t cudaMemcpyAsync(void* to, const void*, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  if (kind == cudaMemcpyDeviceToHost) std::memset(to, 0, bytes);
  counts.uploads += kind == cudaMemcpyHostToDevice ? 1 : 0;
  return succeed();
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void**) {
  ++counts.kernels;
  hash(reinterpret_cast<uintptr_t>(kernel));
  hash(config->gridDim.x);
  return succeed();
}

cudaError_t cudaSetDevice(int) { return succeed(); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return succeed(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return succeed(); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return succeed(); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return succeed(); }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return succeed(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return succeed(); }

cublasStatus_t cublasLtCreate(cublasLtHandle_t*) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t[], int* found) {
  *found = 1;
  succeed();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t, const void*, const void*,
                              cublasLtMatrixLayout_t a, const void*, cublasLtMatrixLayout_t b,
                              const void*, const void*, cublasLtMatrixLayout_t, void*,
                              cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t*, void*, size_t,
                              cudaStream_t) {
  ++counts.products;
  for (const auto& layout : {a, b}) {
    for (const uint64_t word : layout->data) hash(word);
  }
  succeed();
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
