// No two threads ever add to the same element, so sums keep their order without atomics.

#include <algorithm>
#include <numeric>

#include "cuda/arrays.h"
#include "cuda/cuda_backend.h"

namespace tapegrad::kernels::cuda {
namespace {

/// An index of [outer, count, inner] into the middle axis of [outer, length, inner].
struct Index {
  const int64_t* positions;
  int64_t outer;
  int64_t count;
  int64_t inner;
  int64_t length;

  /// What its element `i` names.
  __device__ int64_t target(int64_t i) const {
    return (i / inner / count * length + positions[i]) * inner + i % inner;
  }
};

Index describe(Call& call, const Tensor& index, const Tensor& indexed) {
  return {call.indices(index), index.size(0), index.size(1), index.size(2), indexed.size(1)};
}

template <class T>
__global__ void gather_elements(Array x, Index index, Array out) {
  const int64_t i = thread_index();
  if (i < index.outer * index.count * index.inner) store(load<T>(x, index.target(i)), out, i);
}

__global__ void scatter_elements(const float* x, Index index, float* out) {
  const int64_t line = thread_index();
  if (line >= index.outer * index.inner) return;
  for (int64_t j = 0; j < index.count; ++j) {
    const int64_t i = (line / index.inner * index.count + j) * index.inner + line % index.inner;
    out[index.target(i)] += x[i];
  }
}

template <class T>
__global__ void gather_whole_rows(Array table, const int64_t* ids, int64_t rows, int64_t width,
                                  Array out) {
  const int64_t i = thread_index();
  if (i < rows * width) store(load<T>(table, ids[i / width] * width + i % width), out, i);
}

/// `order` sorts the rows by id. The first of each run of equal ids adds up the run.
__global__ void add_runs_of_rows(const float* x, const int64_t* ids, const int64_t* order,
                                 int64_t rows, int64_t width, float* table) {
  const int64_t first = thread_index() / width;
  const int64_t column = thread_index() % width;
  if (first >= rows) return;
  const int64_t id = ids[order[first]];
  if (first > 0 && ids[order[first - 1]] == id) return;
  float total = table[id * width + column];
  for (int64_t i = first; i < rows && ids[order[i]] == id; ++i)
    total += x[order[i] * width + column];
  table[id * width + column] = total;
}

}  // namespace

void CudaBackend::gather(const Tensor& x, const Tensor& index, const Tensor& out) const {
  Call call(out.device());
  visit_arithmetic(x.dtype(), [&]<class T>(T) {
    call.launch(out.numel(), gather_elements<T>, call.in_any(x), describe(call, index, x),
                call.out_any(out));
  });
}

void CudaBackend::scatter_add(const Tensor& x, const Tensor& index, const Tensor& out) const {
  Call call(out.device());
  call.launch(x.size(0) * x.size(2), scatter_elements, call.in(x), describe(call, index, out),
              call.out(out));
}

void CudaBackend::gather_rows(const Tensor& table, const Tensor& ids, const Tensor& out) const {
  Call call(out.device());
  visit_arithmetic(table.dtype(), [&]<class T>(T) {
    call.launch(out.numel(), gather_whole_rows<T>, call.in_any(table), call.indices(ids),
                out.size(0), out.size(1), call.out_any(out));
  });
}

void CudaBackend::scatter_add_rows(const Tensor& rows, const Tensor& ids,
                                   const Tensor& table) const {
  std::vector<int64_t> order(ids.numel());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [id = ids.data<int64_t>()](int64_t a, int64_t b) { return id[a] < id[b]; });
  Call call(table.device());
  call.launch(rows.numel(), add_runs_of_rows, call.in(rows), call.indices(ids),
              call.indices(Tensor::from(order)), rows.size(0), rows.size(1), call.out(table));
}

}  // namespace tapegrad::kernels::cuda
