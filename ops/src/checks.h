#pragma once

// Checks of arguments that several ops share. Each error begins with `op`.

#include <optional>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/arguments.h"
#include "tapegrad/ops/unary.h"

namespace tapegrad {

void require_same_device(const char* op, const Variable& a, const Variable& b);

/// `x` on `device`. Only a constant on the CPU, such as a mask or the targets, is moved there.
Variable as_input_on(Device device, Variable x);

/// The defined ones among `inputs` have one device, and one floating-point dtype once widened.
void require_same_floats(const char* op, std::initializer_list<Variable> inputs);

/// The same, and returns the dtype in which a product takes them at the current precision.
DType checked_product_dtype(const char* op, std::initializer_list<Variable> inputs);

/// `x`, or a float32 copy if its dtype is narrow.
Variable widened(Variable x);

/// The dtype in which a kernel that is not element-wise takes `x`. Only a GPU's take bfloat16.
inline DType kernel_dtype(const Variable& x) {
  return x.device().is_cpu() || x.dtype() == DType::kFloat16 ? widen(x.dtype()) : x.dtype();
}

/// Nothing for kNone.
std::optional<kernels::Unary> kernel_of(Activation activation);

/// `axes` as distinct positions from 0, in ascending order.
Axes checked_axes(const char* op, const Axes& axes, int rank);

/// `ids` as int64 on the CPU, each of them below `count` or equal to `ignored`.
Tensor checked_ids(const char* op, const Tensor& ids, int64_t count,
                   std::optional<int64_t> ignored = {});
/// The same as a contiguous vector.
Tensor checked_id_list(const char* op, const Tensor& ids, int64_t count,
                       std::optional<int64_t> ignored = {});

/// A mask on the next site of the random state, or an inactive one for a probability of zero.
kernels::DropoutMask checked_dropout(const char* op, double probability);

}  // namespace tapegrad
