#include "reference/reference_backend.h"
#include "reference/values.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels {
namespace {

/// For each element of `index` in row-major order, where the one that it names lies in `table`.
std::vector<int64_t> named_offsets(const Tensor& index, int axis, const Tensor& table) {
  std::vector<int64_t> offsets = index.to_vector<int64_t>();
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    offsets[i] *= table.stride(axis);
    int64_t rest = i;
    for (int other = index.rank() - 1; other >= 0; rest /= index.size(other--)) {
      if (other != axis) offsets[i] += rest % index.size(other) * table.stride(other);
    }
  }
  return offsets;
}

}  // namespace

void ReferenceBackend::flip(const Axes& axes, const Tensor& x, const Tensor& out) const {
  copy(x, out);
  for (const int64_t given : axes) {
    const int axis = static_cast<int>(given);
    const Tensor before = clone(out);
    for (int64_t i = 0; i < x.size(axis); ++i)
      copy(before.select(axis, -1 - i), out.select(axis, i));
  }
}

void ReferenceBackend::keep_band(int64_t first, int64_t last, const Tensor& out) const {
  const auto values = out.to_vector<double>();
  reference::generate(out, [&](int64_t i) {
    const int64_t diagonal = i % out.size(2) - i / out.size(2) % out.size(1);
    return diagonal >= first && diagonal <= last ? values[i] : 0;
  });
}

void ReferenceBackend::gather(const Tensor& table, int axis, const Tensor& index,
                              const Tensor& picks) const {
  const auto offsets = named_offsets(index, axis, table);
  reference::generate(picks, [&](int64_t i) { return table.data<double>()[offsets[i]]; });
}

void ReferenceBackend::scatter(Write write, const Tensor& picks, int axis, const Tensor& index,
                               const Tensor& table) const {
  const auto offsets = named_offsets(index, axis, table);
  const auto values = picks.to_vector<double>();
  auto* elements = table.mutable_data<double>();
  for (size_t i = 0; i < offsets.size(); ++i) {
    double& element = elements[offsets[i]];
    element = write == Write::kAccumulate ? element + values[i] : values[i];
  }
}

void ReferenceBackend::gather_rows(const Tensor& table, const Tensor& ids,
                                   const Tensor& out) const {
  gather(table, 0, index_along(0, ids, out.shape()), out);
}

void ReferenceBackend::scatter_add_rows(const Tensor& rows, const Tensor& ids,
                                        const Tensor& table) const {
  scatter(Write::kAccumulate, rows, 0, index_along(0, ids, rows.shape()), table);
}

}  // namespace tapegrad::kernels
