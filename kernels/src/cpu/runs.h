#pragma once

// The loop of the element-wise kernels.

#include <array>
#include <functional>
#include <initializer_list>

#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels {

/// Contiguous pieces of the operands of an element-wise kernel.
struct Run {
  static constexpr int kMaxInputs = 3;

  std::array<const void*, kMaxInputs> inputs;
  void* output;
  int64_t length;

  template <class T = float>
  const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T = float>
  T* out() const {
    return static_cast<T*>(output);
  }
};

/// A tensor, and the dtype in which a kernel sees it.
struct RunOperand {
  RunOperand(const Tensor& x, DType as = DType::kFloat32) : tensor(&x), dtype(as) {}

  const Tensor* tensor;
  DType dtype;
};

/// Cuts tensors of one shape into runs and calls `kernel` on them in parallel. An operand that is
/// strided, broadcast or of another dtype passes through a small buffer, so that kernels see only
/// plain arrays.
void for_each_run(std::initializer_list<RunOperand> inputs, RunOperand out,
                  const std::function<void(const Run&)>& kernel);

/// The unary kernel on one run, for the epilogue of a matrix product.
void apply_unary(Unary op, const Run& run);

/// Calls `visitor(T{})` with the type in which elements of `dtype` are computed. Bools are bytes,
/// since compilers do not vectorize loops over bool.
template <class Visitor>
void visit_computed(DType dtype, const Visitor& visitor) {
  if (dtype == DType::kBool) return visitor(uint8_t{});
  if (dtype == DType::kInt32) return visitor(int32_t{});
  if (dtype == DType::kInt64) return visitor(int64_t{});
  return visitor(float{});
}

}  // namespace tapegrad::kernels
