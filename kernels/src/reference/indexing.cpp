// Kernels that walk the middle axis of [outer, length, inner], and row look-ups as a case of them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/reference_backend.h"
#include "reference/values.h"

namespace tapegrad::kernels {
namespace {

using reference::generate;
using reference::visit_widest;

/// The elements x[i, :, k] for the element of an [outer, inner] result at `position`.
template <class T>
std::vector<T> line(const Tensor& x, int64_t position) {
  return x.select(2, position % x.size(2)).select(0, position / x.size(2)).to_vector<T>();
}

template <class T>
auto first_maximum(const std::vector<T>& values) {
  return std::ranges::max_element(values, [](T best, T next) {
    return !std::isnan(best) && (std::isnan(next) || best < next);
  });
}

/// For each element of `index`, the row-major position that it names in a tensor like `x`.
std::vector<int64_t> positions(const Tensor& index, const Tensor& x) {
  std::vector<int64_t> result = index.to_vector<int64_t>();
  const int64_t inner = x.size(2);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    result[i] = (i / inner / index.size(1) * x.size(1) + result[i]) * inner + i % inner;
  }
  return result;
}

Tensor index_for_rows(const Tensor& ids, const Tensor& rows) {
  return ids.unsqueeze(1).broadcast_to(rows.shape()).unsqueeze(0);
}

}  // namespace

void ReferenceBackend::reduce(Reduction op, const Tensor& x, const Tensor& out) const {
  visit_widest(x, [&]<class T>(T) {
    generate(out, [&](int64_t position) {
      const auto values = line<T>(x, position);
      if (op == Reduction::kMax) return *first_maximum(values);
      if (op == Reduction::kSum) return std::accumulate(values.begin(), values.end(), T{});
      return std::inner_product(values.begin(), values.end(), values.begin(), T{});
    });
  });
}

void ReferenceBackend::argmax(const Tensor& x, const Tensor& out) const {
  visit_widest(x, [&]<class T>(T) {
    generate(out, [&](int64_t position) {
      const auto values = line<T>(x, position);
      return first_maximum(values) - values.begin();
    });
  });
}

void ReferenceBackend::gather(const Tensor& x, const Tensor& index, const Tensor& out) const {
  const auto sources = positions(index, x);
  visit_dtype(x.dtype(), [&]<class T>(T) {
    const T* values = x.data<T>();
    generate(out, [&](int64_t i) { return values[sources[i]]; });
  });
}

void ReferenceBackend::scatter_add(const Tensor& x, const Tensor& index, const Tensor& out) const {
  const auto targets = positions(index, out);
  const auto values = x.to_vector<double>();
  auto sums = out.to_vector<double>();
  for (int64_t i = 0; i < x.numel(); ++i) sums[targets[i]] += values[i];
  generate(out, [&](int64_t i) { return sums[i]; });
}

void ReferenceBackend::gather_rows(const Tensor& table, const Tensor& ids,
                                   const Tensor& out) const {
  gather(table.unsqueeze(0), index_for_rows(ids, out), out.unsqueeze(0));
}

void ReferenceBackend::scatter_add_rows(const Tensor& rows, const Tensor& ids,
                                        const Tensor& table) const {
  scatter_add(rows.unsqueeze(0), index_for_rows(ids, rows), table.unsqueeze(0));
}

}  // namespace tapegrad::kernels
