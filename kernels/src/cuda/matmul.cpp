// Products on cuBLASLt. It is column-major, so it is asked for out' = b' * a', which has the bytes
// of a row-major a * b. Its GELU epilogue has only the tanh form, so activations are our own.

#include <cublasLt.h>

#include <bit>
#include <map>
#include <mutex>

#include "cuda/call.h"
#include "cuda/cuda_backend.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kWorkspaceBytes = int64_t{32} << 20;
constexpr int64_t kMaxBatches = 65535;

void check_blas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail<Error>("cuBLASLt failed to {}: {}", action, cublasLtGetStatusString(status));
}

uint32_t alignment_of(uintptr_t bytes) { return 1U << std::countr_zero(bytes | 256); }

/// The transposes of [batch, rows, columns] matrices, as cuBLASLt sees them.
struct Operand {
  Operand(const Tensor& x, Floats first) : data(first.data) {
    const bool row_major =
        (x.size(2) == 1 || x.stride(2) == 1) && (x.size(1) == 1 || x.stride(1) >= x.size(2));
    const int along = row_major ? 2 : 1;
    const int across = row_major ? 1 : 2;
    operation = row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    const int64_t leading = x.size(across) == 1 ? x.size(along) : x.stride(across);
    const auto batches = static_cast<int32_t>(x.size(0));
    const int64_t batch_stride = batches == 1 ? 0 : x.stride(0);

    check_blas(cublasLtMatrixLayoutInit(&layout, first.narrow ? CUDA_R_16BF : CUDA_R_32F,
                                        x.size(along), x.size(across), leading),
               "describe a matrix");
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch_stride);
    alignment = alignment_of(reinterpret_cast<uintptr_t>(data) |
                             (leading | batch_stride) * size_of(x.dtype()));
  }

  void set(cublasLtMatrixLayoutAttribute_t attribute, const auto& value) {
    check_blas(cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof(value)),
               "describe a batch");
  }

  void* data;
  cublasOperation_t operation;
  cublasLtMatrixLayoutOpaque_t layout{};
  uint32_t alignment;
};

struct Product {
  Operand left;  // Of cuBLASLt's product, and so our `b`.
  Operand right;
  Operand out;
  Write write;
  cublasComputeType_t arithmetic;
  cublasLtEpilogue_t epilogue;
  const void* vector;  // What the epilogue reads or writes. It has the dtype of `out`.
};

/// A GPU's handle.
class Library {
 public:
  static Library& of(Device gpu) {
    static auto& libraries = *new std::map<int, Library>();  // Never destroyed, like a Context.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return libraries.try_emplace(gpu.index()).first->second;
  }

  Library() { check_blas(cublasLtCreate(&handle_), "start"); }

  /// False if cuBLASLt has no kernel for it.
  bool try_multiply(Call& call, Product product) const {
    cublasLtMatmulDescOpaque_t description{};
    check_blas(cublasLtMatmulDescInit(&description, product.arithmetic, CUDA_R_32F),
               "describe a product");
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& value) {
      check_blas(cublasLtMatmulDescSetAttribute(&description, attribute,
                                                static_cast<const void*>(&value), sizeof(value)),
                 "describe a product");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, product.left.operation);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product.right.operation);
    if (product.vector != nullptr) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, product.epilogue);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.vector);
    }

    // cuBLASLt has no setting for the bias's alignment, and takes the result's for it.
    product.out.alignment =
        std::min(product.out.alignment, alignment_of(reinterpret_cast<uintptr_t>(product.vector)));

    cublasLtMatmulHeuristicResult_t choice{};
    if (!choose(description, product, choice)) return false;
    const float alpha = 1;
    const float beta = product.write == Write::kAccumulate ? 1 : 0;
    void* workspace = call.scratch(kWorkspaceBytes);
    cublasStatus_t status{};
    call.run([&](cudaStream_t stream) {
      status = cublasLtMatmul(
          handle_, &description, &alpha, product.left.data, &product.left.layout,
          product.right.data, &product.right.layout, &beta, product.out.data, &product.out.layout,
          product.out.data, &product.out.layout, &choice.algo, workspace, kWorkspaceBytes, stream);
    });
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
};

void multiply(const Backend& backend, const Tensor& a, const Tensor& b, const Epilogue& epilogue,
              const Tensor& out) {
  const auto on_parts = [&](const auto& part) {
    multiply(backend, part(a), part(b), epilogue, part(out));
  };
  if (out.rank() == 2) return on_parts([](const Tensor& x) { return x.unsqueeze(0); });
  if (out.rank() > 3) {  // cuBLASLt has one batch axis.
    for (int64_t i = 0; i < out.size(0); ++i)
      on_parts([i](const Tensor& x) { return x.select(0, i); });
    return;
  }
  if (out.size(0) > kMaxBatches) {
    for (int64_t i = 0; i < out.size(0); i += kMaxBatches) {
      on_parts(
          [i](const Tensor& x) { return x.slice(0, i, std::min(i + kMaxBatches, x.size(0))); });
    }
    return;
  }

  Call call(out.device());
  const bool rounds = a.dtype() == DType::kFloat32 && PrecisionScope::current() == Precision::kTf32;
  const auto try_multiply = [&](Write write, cublasLtEpilogue_t kind, const Tensor& vector) {
    return a.size(-1) > 0 &&
           Library::of(out.device())
               .try_multiply(
                   call, {.left = {b, call.in_floats(b)},
                          .right = {a, call.in_floats(a)},
                          .out = {out, call.out_floats(out)},
                          .write = write,
                          .arithmetic = rounds ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                          .epilogue = kind,
                          .vector = call.in_floats(vector).data});
  };

  if (const Tensor& sums = epilogue.row_sums; sums.defined()) {
    call.out_any(sums);
    const bool can_fuse = !epilogue.bias.defined() && sums.dtype() == out.dtype();
    if (can_fuse && try_multiply(epilogue.write, CUBLASLT_EPILOGUE_BGRADB, sums)) return;
    sum_rows(a.select(0, 0), sums);
  }
  if (try_multiply(epilogue.write, CUBLASLT_EPILOGUE_BIAS, epilogue.bias)) return;

  // Without an epilogue, then.
  if (epilogue.bias.defined()) {
    backend.copy(epilogue.bias.broadcast_to(out.shape()), out);
  } else if (epilogue.write == Write::kOverwrite) {
    backend.fill(0, out);
  }
  require<Error>(a.size(-1) == 0 || try_multiply(Write::kAccumulate, CUBLASLT_EPILOGUE_DEFAULT, {}),
                 "cuBLASLt cannot multiply {} by {} in {}", a.shape(), b.shape(), a.dtype());
}

}  // namespace

void CudaBackend::matmul(const Tensor& a, const Tensor& b, Lifetime /*lifetime*/,
                         const Epilogue& epilogue, const Tensor& out) const {
  if (out.numel() == 0) {
    if (epilogue.row_sums.defined()) sum_rows(a, epilogue.row_sums);
    return;
  }
  const Tensor& product = epilogue.pre_activation.defined() ? epilogue.pre_activation : out;
  multiply(*this, a, b, epilogue, product);
  if (epilogue.activation) unary(*epilogue.activation, product, out);
}

}  // namespace tapegrad::kernels::cuda
