// cuBLASLt's descriptors, evaluated with a plain product by the rules in its documentation. That
// checks our layouts. Whether the library has a kernel for them, only a GPU can tell.

#include <cublasLt.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <new>

#include "emulation/gpu.h"
#include "tapegrad/core/bfloat16.h"

namespace {

using emulation::expect;
using tapegrad::BFloat16;

struct Layout {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batches = 1;
  int64_t batch_stride = 0;

  /// Of the matrix after `operation`.
  int64_t offset(int64_t batch, int64_t row, int64_t column, cublasOperation_t operation) const {
    return batch * batch_stride +
           (operation == CUBLAS_OP_N ? column * leading + row : row * leading + column);
  }

  float get(const void* data, int64_t i) const {
    return type == CUDA_R_32F ? static_cast<const float*>(data)[i]
                              : static_cast<const BFloat16*>(data)[i];
  }
  void set(void* data, int64_t i, double value) const {
    if (type == CUDA_R_32F) {
      static_cast<float*>(data)[i] = static_cast<float>(value);
    } else {
      static_cast<BFloat16*>(data)[i] = BFloat16(value);
    }
  }
};

struct Description {
  cublasComputeType_t arithmetic;
  cublasOperation_t left = CUBLAS_OP_N;
  cublasOperation_t right = CUBLAS_OP_N;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  void* bias = nullptr;

  /// TF32 keeps 10 of a float's 23 bits of fraction.
  double as_factor(float x) const {
    if (arithmetic != CUBLAS_COMPUTE_32F_FAST_TF32) return x;
    return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~0x1FFFU);
  }
};

template <class T>
T& inside(auto* opaque) {
  static_assert(sizeof(T) <= sizeof(*opaque));
  return *std::launder(reinterpret_cast<T*>(opaque));
}

template <class T>
cublasStatus_t assign(T& field, const void* value, size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;  // NOLINT(bugprone-sizeof-expression)
  std::memcpy(static_cast<void*>(&field), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "an emulated error"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* /*handle*/) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t /*size*/,
                                                 cudaDataType type, uint64_t rows, uint64_t columns,
                                                 int64_t leading) {
  const Layout& made = *new (layout) Layout{type, static_cast<int64_t>(rows),
                                            static_cast<int64_t>(columns), leading};
  expect((type == CUDA_R_32F || type == CUDA_R_16BF) && made.rows > 0 && made.columns > 0 &&
             leading >= made.rows,
         "a matrix must be float32 or bfloat16, not empty, and have columns that do not overlap");
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t opaque,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  auto& layout = inside<Layout>(opaque);
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return assign(layout.batches, value, bytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return assign(layout.batch_stride, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t opaque, size_t /*size*/,
                                               cublasComputeType_t arithmetic,
                                               cudaDataType_t /*scale*/) {
  new (opaque) Description{arithmetic};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t opaque,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  auto& description = inside<Description>(opaque);
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return assign(description.left, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return assign(description.right, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(description.epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(description.bias, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t /*opaque*/,
                                                     size_t /*size*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*opaque*/,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* /*value*/, size_t bytes) {
  const size_t expected = attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? 8 : 4;
  return bytes == expected ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/// Finds nothing for an epilogue on an odd number of rows, so that the path without one is tested
/// too.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description, cublasLtMatrixLayout_t /*a*/,
    cublasLtMatrixLayout_t /*b*/, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t /*preference*/, int /*wanted*/,
    cublasLtMatmulHeuristicResult_t results[], int* found) {
  results[0].workspaceSize = 256;
  *found =
      inside<Description>(description).bias != nullptr && inside<Layout>(d).rows % 2 == 1 ? 0 : 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t opaque,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*algorithm*/, void* workspace,
                              size_t /*workspace_bytes*/, cudaStream_t stream) {
  const auto how = inside<Description>(opaque);
  const auto left = inside<Layout>(a_layout);
  const auto right = inside<Layout>(b_layout);
  const auto out = inside<Layout>(d_layout);
  const int64_t inner = how.left == CUBLAS_OP_N ? left.columns : left.rows;
  expect(out.rows == (how.left == CUBLAS_OP_N ? left.rows : left.columns) &&
             out.columns == (how.right == CUBLAS_OP_N ? right.columns : right.rows) &&
             inner == (how.right == CUBLAS_OP_N ? right.rows : right.columns) &&
             left.batches == out.batches && right.batches == out.batches,
         "the shapes of a product do not match");
  expect(c == d && c_layout == d_layout, "only a product in place is emulated");
  expect(left.type == right.type && (out.type == left.type || out.type == CUDA_R_32F) &&
             (left.type == CUDA_R_32F || how.arithmetic == CUBLAS_COMPUTE_32F),
         "the types of a product do not match");
  for (const void* pointer : {a, b, c, static_cast<const void*>(workspace)}) {
    expect(emulation::is_on_current_device(pointer),
           "a product's operand is not the current GPU's");
  }

  expect(reinterpret_cast<uintptr_t>(how.bias) % 16 == 0, "an epilogue's vector is not aligned");

  float scale = *static_cast<const float*>(alpha);
  if (emulation::is_planted("no_learning") && how.right == CUBLAS_OP_T) scale = 0;
  if (emulation::is_planted("unrepeatable")) scale += static_cast<float>(getpid() % 512) * 0x1p-18F;
  const float kept = *static_cast<const float*>(beta);
  emulation::enqueue(stream, [=] {
    for (int64_t i = 0; i < out.batches * out.columns * out.rows; ++i) {
      const int64_t batch = i / out.rows / out.columns;
      const int64_t column = i / out.rows % out.columns;
      const int64_t row = i % out.rows;
      double sum = 0;
      double right_sum = 0;
      for (int64_t k = 0; k < inner; ++k) {
        const float factor = right.get(b, right.offset(batch, k, column, how.right));
        sum += how.as_factor(left.get(a, left.offset(batch, row, k, how.left))) *
               how.as_factor(factor);
        right_sum += factor;
      }
      const int64_t at = out.offset(batch, row, column, CUBLAS_OP_N);
      out.set(d, at,
              scale * sum + (kept != 0 ? kept * out.get(d, at) : 0) +
                  (how.epilogue == CUBLASLT_EPILOGUE_BIAS ? out.get(how.bias, row) : 0));
      if (how.epilogue == CUBLASLT_EPILOGUE_BGRADB) out.set(how.bias, column, right_sum);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
