#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <vector>

#include "tapegrad/core/tensor.h"

namespace tapegrad::testing {

using Values = std::vector<double>;

inline Tensor doubles(const Values& values, const Shape& shape) {
  return Tensor::from(values, shape);
}
inline Tensor doubles(const Values& values) { return Tensor::from(values); }
inline Tensor ints(const std::vector<int64_t>& values, const Shape& shape) {
  return Tensor::from(values, shape);
}
inline Tensor ints(const std::vector<int64_t>& values) { return Tensor::from(values); }

/// For EXPECT_TRUE: the shapes are equal, and each element is within `atol + rtol * |expected|`.
/// Infinities must match, and so must NaNs.
::testing::AssertionResult all_close(const Tensor& actual, const Tensor& expected, double rtol,
                                     double atol);

/// For EXPECT_TRUE: the shapes, dtypes and values are the same.
::testing::AssertionResult identical(const Tensor& actual, const Tensor& expected);
::testing::AssertionResult identical(const NamedTensors& actual, const NamedTensors& expected);

}  // namespace tapegrad::testing

namespace tapegrad {
inline void PrintTo(const Shape& shape, std::ostream* out) { *out << to_string(shape); }
}  // namespace tapegrad
