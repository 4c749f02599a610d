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

__global__ void scatter_elements(Floats x, Index index, Floats out) {
  const int64_t line = thread_index();
  if (line >= index.outer * index.inner) return;
  for (int64_t j = 0; j < index.count; ++j) {
    const int64_t i = (line / index.inner * index.count + j) * index.inner + line % index.inner;
    out.set(index.target(i), out[index.target(i)] + x[i]);
  }
}

template <class T>
__global__ void gather_whole_rows(Array table, const int64_t* ids, int64_t rows, int64_t width,
                                  Array out) {
  const int64_t i = thread_index();
  if (i < rows * width) store(load<T>(table, ids[i / width] * width + i % width), out, i);
}

/// A sum of the rows that are listed from `begin` to `end`.
struct Run {
  int64_t begin;
  int64_t end;
  int64_t target;
};

/// A thread has four columns of a run. Without an `order`, rows are listed as they lie.
__global__ void sum_runs(Floats x, const int64_t* order, const Run* runs, int64_t count,
                         int64_t width, Write write, Floats out) {
  if (thread_index() >= count * divide_up(width, 4)) return;
  const Run run = runs[thread_index() / divide_up(width, 4)];
  const int64_t column = thread_index() % divide_up(width, 4) * 4;
  const int64_t at = run.target * width + column;
  Four total = write == Write::kAccumulate ? out.four(at, width - column) : Four{};
  for (int64_t i = run.begin; i < run.end; ++i) {
    const Four row = x.four((order != nullptr ? order[i] : i) * width + column, width - column);
    for (int k = 0; k < 4; ++k) total[k] += row[k];
  }
  out.set_four(at, width - column, total);
}

/// Every token of a batch may have the same type id, and one thread would take long to add them.
constexpr int64_t kLongestRun = 64;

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
  call.launch(x.size(0) * x.size(2), scatter_elements, call.in_floats(x),
              describe(call, index, out), call.out_floats(out));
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
  // The ids are on the CPU anyway, which sorts them while the GPU is busy with earlier kernels.
  const auto* id = ids.data<int64_t>();
  std::vector<int64_t> order(ids.numel());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [id](int64_t a, int64_t b) { return id[a] < id[b]; });

  std::vector<Run> pieces;  // Of the rows with one id, each into a row of `sums`.
  std::vector<Run> totals;  // Of the pieces with one id, into the table.
  for (int64_t i = 0; i < ids.numel(); ++i) {
    const int64_t piece = std::ssize(pieces);
    const bool new_id = i == 0 || id[order[i]] != id[order[i - 1]];
    if (new_id) totals.push_back({piece, piece, id[order[i]]});
    if (new_id || i - pieces.back().begin == kLongestRun) {
      pieces.push_back({i, i, piece});
      ++totals.back().end;
    }
    ++pieces.back().end;
  }

  Call call(table.device());
  const int64_t width = rows.size(1);
  const auto launch = [&](Floats x, const int64_t* listed, const std::vector<Run>& runs,
                          Write write, Floats out) {
    call.launch(std::ssize(runs) * divide_up(width, 4), sum_runs, x, listed, call.upload(runs),
                std::ssize(runs), width, write, out);
  };
  const Floats sums{call.scratch(std::ssize(pieces) * width * int64_t{sizeof(float)})};
  launch(call.in_floats(rows), call.upload(order), pieces, Write::kOverwrite, sums);
  launch(sums, nullptr, totals, Write::kAccumulate, call.out_floats(table));
}

}  // namespace tapegrad::kernels::cuda
