// Products on cuBLASLt. It is column-major, so it is asked for out' = b' * a', which has the bytes
// of a row-major a * b. Its GELU epilogue has only the tanh form, so activations are our own.

#include <cublasLt.h>

#include <array>
#include <bit>
#include <map>
#include <mutex>

#include "cuda/call.h"
#include "cuda/cuda_backend.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kWorkspaceBytes = int64_t{32} << 20;
constexpr int64_t kMostBatches = 65535;

void check_blas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail<Error>("cuBLASLt failed to {}: {}", action, cublasLtGetStatusString(status));
}

uint32_t alignment_of(uintptr_t bytes) { return 1U << std::countr_zero(bytes | 256); }

/// The transposes of [batch, rows, columns] matrices, as cuBLASLt sees them.
struct Operand {
  Operand(const Tensor& x, const float* first) : data(first) {
    const bool row_major =
        (x.size(2) == 1 || x.stride(2) == 1) && (x.size(1) == 1 || x.stride(1) >= x.size(2));
    const int along = row_major ? 2 : 1;
    const int across = row_major ? 1 : 2;
    operation = row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    const int64_t leading = x.size(across) == 1 ? x.size(along) : x.stride(across);
    const auto batches = static_cast<int32_t>(x.size(0));
    const int64_t batch_stride = batches == 1 ? 0 : x.stride(0);

    check_blas(
        cublasLtMatrixLayoutInit(&layout, CUDA_R_32F, x.size(along), x.size(across), leading),
        "describe a matrix");
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch_stride);
    alignment =
        alignment_of(reinterpret_cast<uintptr_t>(data) | (leading | batch_stride) * sizeof(float));
  }

  void set(cublasLtMatrixLayoutAttribute_t attribute, const auto& value) {
    check_blas(cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof(value)),
               "describe a batch");
  }

  const float* data;
  cublasOperation_t operation;
  cublasLtMatrixLayoutOpaque_t layout{};
  uint32_t alignment;
};

struct Product {
  Operand left;  // Of cuBLASLt's product, and so our `b`.
  Operand right;
  Operand out;
};

/// A GPU's handle and workspace.
class Library {
 public:
  static Library& of(Device gpu) {
    static auto& libraries = *new std::map<int, Library>();  // Never destroyed, like a Context.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return libraries.try_emplace(gpu.index(), gpu).first->second;
  }

  explicit Library(Device gpu)
      : workspace_(Tensor::empty({kWorkspaceBytes}, {.dtype = DType::kBool, .device = gpu})) {
    check_blas(cublasLtCreate(&handle_), "start");
  }

  /// False if cuBLASLt has no kernel for it.
  bool try_multiply(const Call& call, Product& product, const float* bias, Write write) const {
    cublasLtMatmulDescOpaque_t description{};
    check_blas(cublasLtMatmulDescInit(&description, CUBLAS_COMPUTE_32F, CUDA_R_32F),
               "describe a product");
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& value) {
      check_blas(cublasLtMatmulDescSetAttribute(&description, attribute,
                                                static_cast<const void*>(&value), sizeof(value)),
                 "describe a product");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, product.left.operation);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product.right.operation);
    if (bias != nullptr) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    }

    // cuBLASLt has no setting for the bias's alignment, and takes the result's for it.
    product.out.alignment =
        std::min(product.out.alignment, alignment_of(reinterpret_cast<uintptr_t>(bias)));

    cublasLtMatmulHeuristicResult_t choice{};
    if (!choose(description, product, choice)) return false;
    const float alpha = 1;
    const float beta = write == Write::kAccumulate ? 1 : 0;
    auto* out = const_cast<float*>(product.out.data);
    // One product may queue several kernels that share the workspace. No other may come between.
    const std::lock_guard lock(workspace_mutex_);
    const cublasStatus_t status = cublasLtMatmul(
        handle_, &description, &alpha, product.left.data, &product.left.layout, product.right.data,
        &product.right.layout, &beta, out, &product.out.layout, out, &product.out.layout,
        &choice.algo, call.out_any(workspace_).data, kWorkspaceBytes, call.stream());
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check_blas(status, "multiply");
    return true;
  }

 private:
  /// By cuBLASLt's rules, which it caches, and never by timing: the same shapes get the same bits.
  bool choose(cublasLtMatmulDescOpaque_t& description, Product& product,
              cublasLtMatmulHeuristicResult_t& choice) const {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check_blas(cublasLtMatmulPreferenceInit(&preference), "state a preference");
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, const auto& value) {
      check_blas(
          cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof(value)),
          "state a preference");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{kWorkspaceBytes});
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product.left.alignment);
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product.right.alignment);
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product.out.alignment);
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product.out.alignment);

    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, &description, &product.left.layout, &product.right.layout, &product.out.layout,
        &product.out.layout, &preference, 1, &choice, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check_blas(status, "choose a kernel");
    return found > 0;
  }

  cublasLtHandle_t handle_ = nullptr;
  Tensor workspace_;
  mutable std::mutex workspace_mutex_;
};

void multiply(const Backend& backend, const Tensor& a, const Tensor& b, const Tensor& bias,
              Write write, const Tensor& out) {
  const auto on_parts = [&](const auto& part) {
    multiply(backend, part(a), part(b), bias, write, part(out));
  };
  if (out.rank() == 2) return on_parts([](const Tensor& x) { return x.unsqueeze(0); });
  if (out.rank() > 3) {  // cuBLASLt has one batch axis.
    for (int64_t i = 0; i < out.size(0); ++i)
      on_parts([i](const Tensor& x) { return x.select(0, i); });
    return;
  }
  if (out.size(0) > kMostBatches) {
    for (int64_t i = 0; i < out.size(0); i += kMostBatches) {
      on_parts(
          [i](const Tensor& x) { return x.slice(0, i, std::min(i + kMostBatches, x.size(0))); });
    }
    return;
  }

  const Call call(out.device());
  const auto try_multiply = [&](const float* with_bias, Write how) {
    Product product{{b, call.in(b)}, {a, call.in(a)}, {out, call.out(out)}};
    return Library::of(out.device()).try_multiply(call, product, with_bias, how);
  };
  const bool has_terms = a.size(-1) > 0;
  if (has_terms && try_multiply(call.in(bias), write)) return;

  // Without the epilogue, then.
  if (bias.defined()) {
    backend.copy(bias.broadcast_to(out.shape()), out);
  } else if (write == Write::kOverwrite) {
    backend.fill(0, out);
  }
  require<Error>(!has_terms || try_multiply(nullptr, Write::kAccumulate),
                 "cuBLASLt cannot multiply {} by {}", a.shape(), b.shape());
}

}  // namespace

void CudaBackend::matmul(const Tensor& a, const Tensor& b, Lifetime /*lifetime*/,
                         const Epilogue& epilogue, const Tensor& out) const {
  if (out.numel() == 0) return;
  const Tensor& product = epilogue.pre_activation.defined() ? epilogue.pre_activation : out;
  multiply(*this, a, b, epilogue.bias, epilogue.write, product);
  if (epilogue.activation) unary(*epilogue.activation, product, out);
}

}  // namespace tapegrad::kernels::cuda
