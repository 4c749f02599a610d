#pragma once

#include <cublasLt.h>

#include <compare>
#include <memory>

#include "tapegrad/core/device.h"

namespace tapegrad::kernels::cuda {

/// A batch of column-major matrices, as cuBLASLt is told of it.
struct MatrixLayout {
  cudaDataType type;
  cublasOperation_t operation;
  int64_t rows;  ///< As they are stored, like the columns.
  int64_t columns;
  int64_t leading;
  int64_t batch_stride;
  int32_t batches;
  uint32_t alignment;  ///< Of every column, in bytes.

  friend auto operator<=>(const MatrixLayout&, const MatrixLayout&) = default;
};

/// All that decides cuBLASLt's choice of a kernel.
struct Product {
  MatrixLayout left;
  MatrixLayout right;
  MatrixLayout out;
  cublasComputeType_t arithmetic;
  cublasLtEpilogue_t epilogue;
  uint32_t vector_alignment;

  friend auto operator<=>(const Product&, const Product&) = default;
};

struct ProductOperands {
  const void* left;
  const void* right;
  void* out;
  const void* vector;  ///< What the epilogue reads or writes. It has the dtype of `out`.
  bool accumulates;
};

/// A Product's descriptors and its kernel. That is chosen by cuBLASLt's rules, and never by timing,
/// so the same shapes get the same bits.
class ProductPlan {
 public:
  /// Made on first use, and kept. Null if cuBLASLt has no kernel for it.
  static std::shared_ptr<ProductPlan> find(Device gpu, const Product& product, const void* vector);

  ProductPlan(cublasLtHandle_t handle, const Product& product);

  int64_t workspace_bytes() const { return static_cast<int64_t>(choice_.workspaceSize); }
  /// By one thread at a time.
  void execute(const ProductOperands& operands, void* workspace, cudaStream_t stream);

 private:
  bool try_to_choose(const Product& product, const void* vector);
  void set_vector(const void* vector);

  cublasLtHandle_t handle_;
  cublasLtMatmulDescOpaque_t description_{};
  cublasLtMatrixLayoutOpaque_t left_{};
  cublasLtMatrixLayoutOpaque_t right_{};
  cublasLtMatrixLayoutOpaque_t out_{};
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace tapegrad::kernels::cuda
