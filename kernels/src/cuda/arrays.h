#pragma once

// Kernels for any dtype are compiled for three types of arithmetic, and convert as they go.

#include <type_traits>

#include "cuda/threads.h"

namespace tapegrad::kernels::cuda {

/// Calls `visitor(T{})` with the type in which elements of `dtype` are computed.
template <class Visitor>
void visit_arithmetic(DType dtype, Visitor visitor) {
  if (widen(dtype) == DType::kFloat32) return visitor(float{});
  if (dtype == DType::kFloat64) return visitor(double{});
  return visitor(int64_t{});
}

/// Calls `visitor` with a reference to an element.
template <class Visitor>
__device__ auto visit_element(Array array, int64_t index, Visitor visitor) {
  if (array.dtype == DType::kFloat32) return visitor(static_cast<float*>(array.data)[index]);
  if (array.dtype == DType::kBFloat16) return visitor(static_cast<BFloat16*>(array.data)[index]);
  if (array.dtype == DType::kFloat16) return visitor(static_cast<Float16*>(array.data)[index]);
  if (array.dtype == DType::kFloat64) return visitor(static_cast<double*>(array.data)[index]);
  if (array.dtype == DType::kInt64) return visitor(static_cast<int64_t*>(array.data)[index]);
  if (array.dtype == DType::kInt32) return visitor(static_cast<int32_t*>(array.data)[index]);
  return visitor(static_cast<bool*>(array.data)[index]);
}

template <class T>
__device__ T load(Array array, int64_t index) {
  return visit_element(array, index, [](auto element) { return static_cast<T>(element); });
}

template <class T>
__device__ void store(T value, Array array, int64_t index) {
  visit_element(array, index,
                [=]<class Stored>(Stored& element) { element = static_cast<Stored>(value); });
}

/// For +, - and *: integers wrap around, which only unsigned arithmetic may do.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

}  // namespace tapegrad::kernels::cuda
