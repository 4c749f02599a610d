#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/indexing.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

void add_row(const float* row, int64_t length, float* sums) {
  for_each_vector(length, [&](Lanes at) HWY_ATTR { at.store(at.load(sums) + at.load(row), sums); });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(add_row);

namespace {

/// Calls `visit(position in index, position it names in indexed)`. Each outer slice belongs to one
/// thread, which visits it in order.
template <class Visit>
void for_each_index(const Tensor& index, const Tensor& indexed, const Visit& visit) {
  const int64_t picks = index.size(1);
  const int64_t length = indexed.size(1);
  const int64_t inner = index.size(2);
  const auto* indices = index.data<int64_t>();
  parallel_for(index.size(0), rows_per_task(picks * inner), [&](int64_t begin, int64_t end) {
    for (int64_t line = begin * picks; line < end * picks; ++line) {
      const int64_t base = line / picks * length * inner;
      for (int64_t k = 0; k < inner; ++k) {
        visit(line * inner + k, base + indices[line * inner + k] * inner + k);
      }
    }
  });
}

}  // namespace

void CpuBackend::gather(const Tensor& x, const Tensor& index, const Tensor& out) const {
  const auto* values = x.data<float>();
  auto* results = out.mutable_data<float>();
  for_each_index(index, x, [&](int64_t at, int64_t named) { results[at] = values[named]; });
}

void CpuBackend::scatter_add(const Tensor& x, const Tensor& index, const Tensor& out) const {
  const auto* values = x.data<float>();
  auto* sums = out.mutable_data<float>();
  for_each_index(index, out, [&](int64_t at, int64_t named) { sums[named] += values[at]; });
}

void CpuBackend::gather_rows(const Tensor& table, const Tensor& ids, const Tensor& out) const {
  const int64_t width = table.size(1);
  const auto* id = ids.data<int64_t>();
  auto* rows = out.mutable_data<float>();
  parallel_for(ids.numel(), rows_per_task(width), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::copy_n(table.data<float>() + id[i] * width, width, rows + i * width);
    }
  });
}

void CpuBackend::scatter_add_rows(const Tensor& rows, const Tensor& ids,
                                  const Tensor& table) const {
  // Threads divide the columns, so repeated ids never race and always add up in the same order.
  constexpr int64_t kStripWidth = 128;
  const int64_t width = table.size(1);
  const int64_t count = ids.numel();
  const auto* id = ids.data<int64_t>();
  const auto* values = rows.data<float>();
  auto* sums = table.mutable_data<float>();
  parallel_for(width, kStripWidth, [&](int64_t begin, int64_t end) {
    for (int64_t i = 0; i < count; ++i) {
      HWY_DYNAMIC_DISPATCH(add_row)
      (values + i * width + begin, end - begin, sums + id[i] * width + begin);
    }
  });
}

}  // namespace tapegrad::kernels
#endif
