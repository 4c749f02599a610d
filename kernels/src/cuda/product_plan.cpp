#include "cuda/product_plan.h"

#include <map>
#include <mutex>

#include "cuda/status.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr uint64_t kMaxWorkspaceBytes = uint64_t{32} << 20;
/// Inference meets new token counts without end.
constexpr size_t kMostPlans = 8192;

void check_blas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail<Error>("cuBLASLt failed to {}: {}", action, cublasLtGetStatusString(status));
}

/// With any of cuBLASLt's SetAttribute functions.
void set_attribute(auto setter, auto& descriptor, auto attribute, const auto& value) {
  check_blas(setter(&descriptor, attribute, static_cast<const void*>(&value), sizeof(value)),
             "describe a product");
}

void describe_layout(const MatrixLayout& x, cublasLtMatrixLayoutOpaque_t& layout) {
  check_blas(cublasLtMatrixLayoutInit(&layout, x.type, x.rows, x.columns, x.leading),
             "describe a matrix");
  const auto setter = cublasLtMatrixLayoutSetAttribute;
  set_attribute(setter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, x.batches);
  set_attribute(setter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride);
}

struct PlansOfGpu {
  cublasLtHandle_t handle = nullptr;
  std::map<Product, std::shared_ptr<ProductPlan>> plans;
};

}  // namespace

std::shared_ptr<ProductPlan> ProductPlan::find(Device gpu, const Product& product,
                                               const void* vector) {
  static auto& all = *new std::map<int, PlansOfGpu>();  // Never destroyed, like a Context.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  auto& [handle, plans] = all[gpu.index()];
  if (const auto found = plans.find(product); found != plans.end()) return found->second;

  const DeviceScope scope(gpu.index());
  if (handle == nullptr) check_blas(cublasLtCreate(&handle), "start");
  if (plans.size() == kMostPlans) plans.clear();
  const auto plan = std::make_shared<ProductPlan>(handle, product);
  return plans.emplace(product, plan->try_to_choose(product, vector) ? plan : nullptr)
      .first->second;
}

ProductPlan::ProductPlan(cublasLtHandle_t handle, const Product& product) : handle_(handle) {
  describe_layout(product.left, left_);
  describe_layout(product.right, right_);
  describe_layout(product.out, out_);
  check_blas(cublasLtMatmulDescInit(&description_, product.arithmetic, CUDA_R_32F),
             "describe a product");
  const auto setter = cublasLtMatmulDescSetAttribute;
  set_attribute(setter, description_, CUBLASLT_MATMUL_DESC_TRANSA, product.left.operation);
  set_attribute(setter, description_, CUBLASLT_MATMUL_DESC_TRANSB, product.right.operation);
  set_attribute(setter, description_, CUBLASLT_MATMUL_DESC_EPILOGUE, product.epilogue);
}

void ProductPlan::execute(const ProductOperands& operands, void* workspace, cudaStream_t stream) {
  set_vector(operands.vector);
  const float alpha = 1;
  const float beta = operands.accumulates ? 1 : 0;
  check_blas(cublasLtMatmul(handle_, &description_, &alpha, operands.left, &left_, operands.right,
                            &right_, &beta, operands.out, &out_, operands.out, &out_, &choice_.algo,
                            workspace, choice_.workspaceSize, stream),
             "multiply");
}

bool ProductPlan::try_to_choose(const Product& product, const void* vector) {
  set_vector(vector);
  cublasLtMatmulPreferenceOpaque_t preference{};
  check_blas(cublasLtMatmulPreferenceInit(&preference), "describe a product");
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, const auto& value) {
    set_attribute(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspaceBytes);
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product.left.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product.right.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product.out.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product.out.alignment);

  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_, &description_, &left_, &right_, &out_, &out_, &preference, 1, &choice_, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  check_blas(status, "choose a kernel");
  return found > 0;
}

void ProductPlan::set_vector(const void* vector) {
  if (vector == nullptr) return;
  set_attribute(cublasLtMatmulDescSetAttribute, description_, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                vector);
}

}  // namespace tapegrad::kernels::cuda
