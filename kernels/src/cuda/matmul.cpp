// Products on cuBLASLt. It is column-major, so it is asked for out' = b' * a', which has the bytes
// of a row-major a * b. Its GELU epilogue has only the tanh form, so activations are our own.

#include <bit>

#include "cuda/call.h"
#include "cuda/cuda_backend.h"
#include "cuda/product_plan.h"
#include "cuda/switches.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kMaxBatches = 65535;
/// cuBLASLt has no setting for the alignment of an epilogue's vector, and assumes this.
constexpr uint32_t kVectorAlignment = 16;

uint32_t alignment_of(const void* data, int64_t stride = 0) {
  return 1U << std::countr_zero(reinterpret_cast<uintptr_t>(data) | stride | 256);
}

/// Of the transpose of a matrix, or of each in a batch.
MatrixLayout layout_of(const Tensor& x, Floats first) {
  const bool row_major =
      (x.size(-1) == 1 || x.stride(-1) == 1) && (x.size(-2) == 1 || x.stride(-2) >= x.size(-1));
  const int along = row_major ? -1 : -2;
  const int across = row_major ? -2 : -1;
  const int64_t leading = x.size(across) == 1 ? x.size(along) : x.stride(across);
  const int64_t batches = x.rank() == 2 ? 1 : x.size(0);
  const int64_t batch_stride = batches == 1 ? 0 : x.stride(0);
  return {.type = first.narrow ? CUDA_R_16BF : CUDA_R_32F,
          .operation = row_major ? CUBLAS_OP_N : CUBLAS_OP_T,
          .rows = x.size(along),
          .columns = x.size(across),
          .leading = leading,
          .batch_stride = batch_stride,
          .batches = static_cast<int32_t>(batches),
          .alignment = alignment_of(first.data, (leading | batch_stride) * size_of(x.dtype()))};
}

/// False if cuBLASLt has no kernel for it.
bool try_multiply(const Tensor& a, const Tensor& b, Write write, cublasLtEpilogue_t epilogue,
                  const Tensor& vector, const Tensor& out) {
  Call call(out.device());
  const Floats left = call.in_floats(b);
  const Floats right = call.in_floats(a);
  const Floats result = call.out_floats(out);
  const ProductOperands operands{left.data, right.data, result.data, call.in_floats(vector).data,
                                 write == Write::kAccumulate};
  if (a.size(-1) == 0 || alignment_of(operands.vector) < kVectorAlignment) return false;

  const bool rounds = a.dtype() == DType::kFloat32 && PrecisionScope::current() == Precision::kTf32;
  const Product product{.left = layout_of(b, left),
                        .right = layout_of(a, right),
                        .out = layout_of(out, result),
                        .arithmetic = rounds ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                        .epilogue = vector.defined() ? epilogue : CUBLASLT_EPILOGUE_DEFAULT,
                        .vector_alignment = alignment_of(operands.vector)};
  std::shared_ptr<ProductPlan> plan = ProductPlan::find(out.device(), product, operands.vector);
  if (!plan) return false;
  void* const workspace =
      plan->workspace_bytes() > 0 ? call.scratch(plan->workspace_bytes()) : nullptr;
  call.submit([plan = std::move(plan), operands, workspace](cudaStream_t stream) {
    plan->execute(operands, workspace, stream);
  });
  return true;
}

void multiply(const Backend& backend, const Tensor& a, const Tensor& b, const Epilogue& epilogue,
              const Tensor& out) {
  const auto on_parts = [&](const auto& part) {
    multiply(backend, part(a), part(b), epilogue, part(out));
  };
  if (out.rank() > 3) {  // cuBLASLt has one batch axis.
    for (int64_t i = 0; i < out.size(0); ++i)
      on_parts([i](const Tensor& x) { return x.select(0, i); });
    return;
  }
  if (out.rank() == 3 && out.size(0) > kMaxBatches) {
    for (int64_t i = 0; i < out.size(0); i += kMaxBatches) {
      on_parts(
          [i](const Tensor& x) { return x.slice(0, i, std::min(i + kMaxBatches, x.size(0))); });
    }
    return;
  }

  if (const Tensor& sums = epilogue.row_sums; sums.defined()) {
    // cuBLASLt 13.1 seems to have this epilogue only in Ampere's kernels, which are slow on Hopper.
    const bool fuses = switches().bias_gradient_epilogue && !epilogue.bias.defined() &&
                       sums.dtype() == out.dtype();
    if (fuses && try_multiply(a, b, epilogue.write, CUBLASLT_EPILOGUE_BGRADB, sums, out)) return;
    sum_rows(a.rank() == 2 ? a : a.select(0, 0), sums);
  }
  if (try_multiply(a, b, epilogue.write, CUBLASLT_EPILOGUE_BIAS, epilogue.bias, out)) return;

  // Without an epilogue, then.
  if (epilogue.bias.defined()) {
    backend.copy(epilogue.bias.broadcast_to(out.shape()), out);
  } else if (epilogue.write == Write::kOverwrite) {
    backend.fill(0, out);
  }
  require<Error>(
      a.size(-1) == 0 || try_multiply(a, b, Write::kAccumulate, CUBLASLT_EPILOGUE_DEFAULT, {}, out),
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
