// No two threads ever add to the same element, so sums keep their order without atomics.

#include <algorithm>
#include <utility>

#include "cuda/arrays.h"
#include "cuda/cuda_backend.h"

namespace tapegrad::kernels::cuda {
namespace {

/// Picks, their index and a table, with the strides of each.
struct Lookup {
  struct Offsets {
    int64_t pick;
    int64_t index;
    int64_t table;
  };

  Array picks;
  const int64_t* index;
  Array table;
  int64_t count;  // Of picks on the indexed axis.
  Offsets along;
  int64_t lines;
  int rank;  // Without that axis, like what follows.
  int64_t sizes[Shape::kMaxRank];
  Offsets across[Shape::kMaxRank];

  /// Where a line's first pick and its index lie, and the line of the table.
  __device__ Offsets start_of(int64_t line) const {
    Offsets start{};
    for (int axis = rank - 1; axis >= 0; line /= sizes[axis--]) {
      const int64_t place = line % sizes[axis];
      start = {start.pick + place * across[axis].pick, start.index + place * across[axis].index,
               start.table + place * across[axis].table};
    }
    return start;
  }
  __device__ int64_t pick(Offsets start, int64_t i) const { return start.pick + i * along.pick; }
  __device__ int64_t named(Offsets start, int64_t i) const {
    return start.table + index[start.index + i * along.index] * along.table;
  }
};

Lookup describe(Call& call, const Tensor& picks, int axis, const Tensor& index,
                const Tensor& table) {
  const auto strides_of = [&](int i) {
    return Lookup::Offsets{picks.stride(i), index.stride(i), table.stride(i)};
  };
  Lookup lookup{.picks = call.in_any(picks),
                .index = call.indices(index),
                .table = call.in_any(table),
                .count = picks.size(axis),
                .along = strides_of(axis),
                .lines = picks.shape().without(axis).numel()};
  for (int other = 0; other < picks.rank(); ++other) {
    if (other == axis) continue;
    lookup.sizes[lookup.rank] = picks.size(other);
    lookup.across[lookup.rank++] = strides_of(other);
  }
  return lookup;
}

template <class T>
__global__ void gather_elements(const __grid_constant__ Lookup lookup) {
  const int64_t i = thread_index() / lookup.lines;
  if (i >= lookup.count) return;
  const Lookup::Offsets start = lookup.start_of(thread_index() % lookup.lines);
  store(load<T>(lookup.table, lookup.named(start, i)), lookup.picks, lookup.pick(start, i));
}

/// A thread has a whole line.
template <class T>
__global__ void scatter_elements(Write write, const __grid_constant__ Lookup lookup) {
  if (thread_index() >= lookup.lines) return;
  const Lookup::Offsets start = lookup.start_of(thread_index());
  for (int64_t i = 0; i < lookup.count; ++i) {
    const int64_t named = lookup.named(start, i);
    T value = load<T>(lookup.picks, lookup.pick(start, i));
    if (write == Write::kAccumulate)
      value = static_cast<T>(static_cast<Wrapping<T>>(value) + load<T>(lookup.table, named));
    store(value, lookup.table, named);
  }
}

/// Where the elements of two tensors of one shape lie. A stride may be negative.
struct Mirror {
  int64_t elements;
  int rank;
  int64_t sizes[Shape::kMaxRank];
  int64_t from_first;
  int64_t from_strides[Shape::kMaxRank];
  int64_t to_strides[Shape::kMaxRank];
};

template <class T>
__global__ void flip_elements(Array x, const __grid_constant__ Mirror mirror, Array out) {
  int64_t rest = thread_index();
  if (rest >= mirror.elements) return;
  int64_t from = mirror.from_first;
  int64_t to = 0;
  for (int axis = mirror.rank - 1; axis >= 0; rest /= mirror.sizes[axis--]) {
    from += rest % mirror.sizes[axis] * mirror.from_strides[axis];
    to += rest % mirror.sizes[axis] * mirror.to_strides[axis];
  }
  store(load<T>(x, from), out, to);
}

__global__ void clear_outside(int64_t first, int64_t last, int64_t elements, int64_t rows,
                              int64_t columns, Array out) {
  const int64_t i = thread_index();
  if (i >= elements) return;
  const int64_t diagonal = i % columns - i / columns % rows;
  if (diagonal < first || diagonal > last) store(0.0F, out, i);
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
__global__ void sum_runs(Floats x, const int64_t* order, const Run* runs, const int64_t* count,
                         int64_t width, Write write, Floats out) {
  if (thread_index() >= *count * divide_up(width, 4)) return;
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

void CudaBackend::flip(const Axes& axes, const Tensor& x, const Tensor& out) const {
  Mirror mirror{.elements = x.numel(), .rank = x.rank()};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool flips = std::count(axes.begin(), axes.end(), axis) > 0;
    mirror.sizes[axis] = x.size(axis);
    mirror.from_first += flips ? (x.size(axis) - 1) * x.stride(axis) : 0;
    mirror.from_strides[axis] = flips ? -x.stride(axis) : x.stride(axis);
    mirror.to_strides[axis] = out.stride(axis);
  }
  const Call call(out.device());
  visit_arithmetic(x.dtype(), [&]<class T>(T) {
    call.launch(x.numel(), flip_elements<T>, call.in_any(x), mirror, call.out_any(out));
  });
}

void CudaBackend::keep_band(int64_t first, int64_t last, const Tensor& out) const {
  const Call call(out.device());
  call.launch(out.numel(), clear_outside, first, last, out.numel(), out.size(1), out.size(2),
              call.out_any(out));
}

void CudaBackend::gather(const Tensor& table, int axis, const Tensor& index,
                         const Tensor& picks) const {
  Call call(picks.device());
  picks.storage()->count_write();
  visit_arithmetic(table.dtype(), [&]<class T>(T) {
    call.launch(picks.numel(), gather_elements<T>, describe(call, picks, axis, index, table));
  });
}

void CudaBackend::scatter(Write write, const Tensor& picks, int axis, const Tensor& index,
                          const Tensor& table) const {
  Call call(table.device());
  table.storage()->count_write();
  const Lookup lookup = describe(call, picks, axis, index, table);
  visit_arithmetic(table.dtype(), [&]<class T>(T) {
    call.launch(lookup.lines, scatter_elements<T>, write, lookup);
  });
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
  const std::span id(ids.data<int64_t>(), ids.numel());
  std::vector<int64_t> next(table.size(0));  // Each id's count, and then its next place in order.
  for (const int64_t row : id) ++next[row];

  std::vector<Run> pieces;  // Of the rows with one id, each into a row of `sums`.
  std::vector<Run> totals;  // Of the pieces with one id, into the table.
  for (int64_t row = 0, end = 0; row < table.size(0); ++row) {
    if (next[row] == 0) continue;
    const int64_t first_piece = std::ssize(pieces);
    next[row] = std::exchange(end, end + next[row]);
    for (int64_t begin = next[row]; begin < end; begin += kLongestRun)
      pieces.push_back({begin, std::min(begin + kLongestRun, end), std::ssize(pieces)});
    totals.push_back({first_piece, std::ssize(pieces), row});
  }
  std::vector<int64_t> order(id.size());
  for (int64_t i = 0; i < ids.numel(); ++i) order[next[id[i]]++] = i;

  // The grids have room for as many runs as there are rows, so that they do not depend on the ids.
  Call call(table.device());
  const int64_t width = rows.size(1);
  const auto launch = [&](Floats x, const int64_t* listed, const std::vector<Run>& runs,
                          Write write, Floats out) {
    call.launch(ids.numel() * divide_up(width, 4), sum_runs, x, listed, call.upload(runs),
                call.upload(std::ssize(runs)), width, write, out);
  };
  const Floats sums{call.scratch(std::ssize(pieces) * width * int64_t{sizeof(float)})};
  launch(call.in_floats(rows), call.upload(order), pieces, Write::kOverwrite, sums);
  launch(sums, nullptr, totals, Write::kAccumulate, call.out_floats(table));
}

}  // namespace tapegrad::kernels::cuda
