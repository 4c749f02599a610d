#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "tapegrad/core/bfloat16.h"
#include "tapegrad/core/float16.h"

namespace tapegrad {

enum class DType : uint8_t { kBool, kInt32, kInt64, kFloat32, kFloat64, kBFloat16, kFloat16 };

/// "float32", "int64" and so on.
std::string_view to_string(DType dtype);

/// Calls `visitor(T{})` with the C++ type of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  if (dtype == DType::kBool) return visitor(bool{});
  if (dtype == DType::kInt32) return visitor(int32_t{});
  if (dtype == DType::kInt64) return visitor(int64_t{});
  if (dtype == DType::kFloat32) return visitor(float{});
  if (dtype == DType::kBFloat16) return visitor(BFloat16{});
  if (dtype == DType::kFloat16) return visitor(Float16{});
  return visitor(double{});
}

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) return DType::kBool;
  if constexpr (std::is_same_v<T, int32_t>) return DType::kInt32;
  if constexpr (std::is_same_v<T, int64_t>) return DType::kInt64;
  if constexpr (std::is_same_v<T, float>) return DType::kFloat32;
  if constexpr (std::is_same_v<T, double>) return DType::kFloat64;
  if constexpr (std::is_same_v<T, BFloat16>) return DType::kBFloat16;
  if constexpr (std::is_same_v<T, Float16>) return DType::kFloat16;
}

/// Bytes per element.
inline int64_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return int64_t{sizeof(zero)}; });
}

constexpr bool is_integer(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }
/// The 16-bit floats are storage types: ops compute on them in float32.
constexpr bool is_narrow(DType dtype) {
  return dtype == DType::kBFloat16 || dtype == DType::kFloat16;
}
constexpr bool is_floating(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || is_narrow(dtype);
}

/// The type in which elements are computed: their own, or float32 for a narrow one.
constexpr DType widen(DType dtype) { return is_narrow(dtype) ? DType::kFloat32 : dtype; }

/// The type in which an operation on `a` and `b` is computed.
constexpr DType promote(DType a, DType b) {
  for (const DType wider : {DType::kFloat64, DType::kFloat32, DType::kInt64, DType::kInt32}) {
    if (widen(a) == wider || widen(b) == wider) return wider;
  }
  return DType::kBool;
}

}  // namespace tapegrad
