#pragma once

#include <Eigen/Core>

#include "reference/values.h"

namespace tapegrad::kernels::reference {

using Array = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A copy of a matrix, or of a vector as one row.
inline Array read(const Tensor& x) {
  const std::vector<double> values = x.to_vector<double>();
  return Eigen::Map<const Array>(values.data(), x.rank() == 1 ? 1 : x.size(0), x.size(-1));
}

inline void write(const Array& values, const Tensor& out) {
  generate(out, [&](int64_t i) { return values.data()[i]; });
}

Array product(const Array& a, const Array& b);

/// log(sum(exp(row))), or -inf for a row that is empty or all -inf.
double log_sum_exp(const Array& row);

/// exp(x - log_total), with exp(-inf - -inf) taken as zero.
Array probabilities(const Array& row, double log_total);

}  // namespace tapegrad::kernels::reference
