// Kernels that take the lines of [outer, length, inner] one by one.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/reference_backend.h"
#include "reference/values.h"

namespace tapegrad::kernels {
namespace {

using reference::generate;

/// The elements x[i, :, k] for the element of an [outer, inner] result at `position`.
Tensor line(const Tensor& x, int64_t position) {
  return x.select(2, position % x.size(2)).select(0, position / x.size(2));
}

auto first_extremum(Reduction op, const std::vector<double>& values) {
  return std::ranges::max_element(values, [op](double best, double next) {
    return !std::isnan(best) &&
           (std::isnan(next) || (op == Reduction::kMax ? best < next : best > next));
  });
}

}  // namespace

void ReferenceBackend::reduce(Reduction op, const Tensor& x, const Tensor& out) const {
  generate(out, [&](int64_t position) {
    const auto values = line(x, position).to_vector<double>();
    if (op == Reduction::kSum) return std::accumulate(values.begin(), values.end(), 0.0);
    if (op != Reduction::kSumOfSquares) return *first_extremum(op, values);
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  });
}

void ReferenceBackend::find_extrema(Reduction op, const Tensor& x, const Tensor& out) const {
  generate(out, [&](int64_t position) {
    const auto values = line(x, position).to_vector<double>();
    return first_extremum(op, values) - values.begin();
  });
}

void ReferenceBackend::cumsum(Order order, const Tensor& x, const Tensor& out) const {
  for (int64_t position = 0; position < x.size(0) * x.size(2); ++position) {
    auto sums = line(x, position).to_vector<double>();
    if (order == Order::kAscending) std::partial_sum(sums.begin(), sums.end(), sums.begin());
    if (order == Order::kDescending) std::partial_sum(sums.rbegin(), sums.rend(), sums.rbegin());
    generate(line(out, position), [&](int64_t i) { return sums[i]; });
  }
}

void ReferenceBackend::argsort(Order order, const Tensor& x, const Tensor& out) const {
  for (int64_t row = 0; row < x.size(0); ++row) {
    const auto values = x.select(0, row).to_vector<double>();
    std::vector<int64_t> positions(values.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::stable_sort(positions, [&](int64_t i, int64_t j) {
      if (order == Order::kDescending) std::swap(i, j);
      return values[i] < values[j] || (!std::isnan(values[i]) && std::isnan(values[j]));
    });
    generate(out.select(0, row), [&](int64_t i) { return positions[i]; });
  }
}

}  // namespace tapegrad::kernels
