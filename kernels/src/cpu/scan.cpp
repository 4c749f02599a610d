// Kernels that pass along each line of [outer, length, inner] in order, and carry something.

#include <bit>
#include <cmath>
#include <functional>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/tasks.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels {
namespace {

/// Lines that lie side by side are walked together, this many at a time.
constexpr int64_t kLinesTogether = 256;
constexpr int64_t kFewLines = 8;
constexpr int64_t kLongLine = 64;

/// Calls `body(first element, number of the first line, lines)` for each such group, in parallel.
template <class Body>
void for_each_group(const Tensor& x, const Body& body) {
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  const int64_t groups = divide_up(inner, kLinesTogether);
  const int64_t grain = rows_per_task(length * std::min(inner, kLinesTogether));
  parallel_for(x.size(0) * groups, grain, [&](int64_t begin, int64_t end) {
    int64_t outer = begin / groups;
    int64_t column = begin % groups * kLinesTogether;
    for (int64_t task = begin; task < end; ++task) {
      body(outer * length * inner + column, outer * inner + column,
           std::min(kLinesTogether, inner - column));
      column += kLinesTogether;
      if (column >= inner) std::tie(outer, column) = std::pair(outer + 1, 0);
    }
  });
}

/// `holds(best, x)` is whether `best` keeps its place before the number `x`.
template <class T, class Holds>
void find_first_extrema(const Tensor& x, Holds holds, int64_t* results) {
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  const auto* values = reinterpret_cast<const T*>(x.bytes());
  const auto beats = [holds](T value, T best) {
    return !holds(best, value) & (best == best);  // NOLINT(misc-redundant-expression)
  };
  const auto extremum = [](T best, T value) {
    return Holds()(1, 0) ? std::max(best, value) : std::min(best, value);
  };
  for_each_group(x, [=](int64_t first, int64_t line, int64_t lines) {
    const T* row = values + first;
    if (lines < kFewLines) {
      for (int64_t k = 0; k < lines; ++k, ++row) {
        T best = *row;
        int64_t place = 0;
        for (int64_t i = 1; i < length; ++i) {  // Without a branch, which would be a guess.
          const T value = row[i * inner];
          place += beats(value, best) * (i - place);
          best = std::isnan(value) ? value : extremum(best, value);
        }
        results[line + k] = place;
      }
      return;
    }
    std::array<T, kLinesTogether> best;
    int64_t* places = results + line;
    for (int64_t k = 0; k < lines; ++k) std::tie(best[k], places[k]) = std::pair(row[k], 0);
    for (int64_t i = 1; i < length; ++i) {
      row += inner;
#pragma omp simd
      for (int64_t k = 0; k < lines; ++k) {
        const bool wins = beats(row[k], best[k]);
        best[k] = wins ? row[k] : best[k];
        places[k] += wins * (i - places[k]);
      }
    }
  });
}

/// The first row in which each column of a matrix has its `wanted` element, or a NaN. There are
/// fewer than 64 columns.
template <class T>
void locate_in_matrix(const T* matrix, int64_t rows, int64_t columns, const T* wanted,
                      int64_t* results) {
  const auto matches = [](T value, T other) { return (value == other) | std::isnan(value); };
  // In a tall matrix, a few rows at a time are first tested for any match at all.
  const bool skips = rows * columns > 4 * kLinesTogether;
  const int64_t at_once = skips ? kLinesTogether / columns : rows;
  std::array<T, kLinesTogether> repeated;
  for (int64_t i = 0; skips && i < at_once * columns; ++i)
    repeated[i] = i < columns ? wanted[i] : repeated[i - columns];

  uint64_t missing = (uint64_t{1} << columns) - 1;  // A bit for each column.
  for (int64_t first = 0; missing != 0; first += at_once) {
    const T* values = matrix + first * columns;
    const int64_t count = std::min(at_once, rows - first);
    if (skips) {
      int hits = 0;
#pragma omp simd reduction(+ : hits)
      for (int64_t i = 0; i < count * columns; ++i) hits += matches(values[i], repeated[i]);
      if (hits == 0) continue;
    }
    for (uint64_t rest = missing; rest != 0; rest &= rest - 1) {
      const int column = std::countr_zero(rest);
      int64_t row = 0;
      while (row < count && !matches(values[row * columns + column], wanted[column])) ++row;
      results[column] = first + row;
      if (row < count) missing ^= uint64_t{1} << column;
    }
  }
}

/// Where each line first has its element of `extrema`.
template <class T>
void locate(const Tensor& x, const Tensor& extrema, int64_t* results) {
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  const auto* values = reinterpret_cast<const T*>(x.bytes());
  const auto* wanted = reinterpret_cast<const T*>(extrema.bytes());
  parallel_for(x.size(0), rows_per_task(length * inner), [=](int64_t begin, int64_t end) {
    for (int64_t i = begin * inner; i < end * inner; i += inner)
      locate_in_matrix(values + i * length, length, inner, wanted + i, results + i);
  });
}

/// As in PyTorch, floats add up as doubles.
template <class T, class Total>
void add_up(Order order, const Tensor& x, const Tensor& out) {
  const int64_t length = x.size(1);
  const int64_t step = order == Order::kAscending ? x.size(2) : -x.size(2);
  const int64_t start = order == Order::kAscending ? 0 : (length - 1) * x.size(2);
  const T* values = x.data<T>();
  T* sums = out.mutable_data<T>();
  if (x.size(2) == 1) {
    return parallel_for(x.size(0), rows_per_task(length), [=](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        Total total = 0;
        for (int64_t i = 0, at = line * length + start; i < length; ++i, at += step)
          sums[at] = static_cast<T>(total += values[at]);
      }
    });
  }
  for_each_group(x, [=](int64_t first, int64_t /*line*/, int64_t lines) {
    int64_t at = first + start;
    std::array<Total, kLinesTogether> totals;
    std::fill_n(totals.data(), lines, 0);
    for (int64_t i = 0; i < length; ++i, at += step) {
#pragma omp simd
      for (int64_t k = 0; k < lines; ++k)
        sums[at + k] = static_cast<T>(totals[k] += values[at + k]);
    }
  });
}

}  // namespace

void CpuBackend::find_extrema(Reduction op, const Tensor& x, const Tensor& out) const {
  const Tensor wide = converted(x, widen(x.dtype()));
  auto* results = out.mutable_data<int64_t>();
  visit_computed(wide.dtype(), [&]<class T>(T) {
    // Along one line each comparison waits for the last, so two passes are faster than one.
    if (out.numel() > 0 && x.size(2) < kLongLine &&
        x.size(1) >= kLongLine * divide_up(x.size(2), kFewLines)) {
      const Tensor extrema = Tensor::empty(out.shape(), wide.options());
      reduce(op, wide, extrema);
      return locate<T>(wide, extrema, results);
    }
    if (op == Reduction::kMax) return find_first_extrema<T>(wide, std::greater_equal(), results);
    find_first_extrema<T>(wide, std::less_equal(), results);
  });
}

void CpuBackend::cumsum(Order order, const Tensor& x, const Tensor& out) const {
  if (x.dtype() == DType::kInt64) return add_up<int64_t, uint64_t>(order, x, out);
  add_up<float, double>(order, x, out);
}

}  // namespace tapegrad::kernels
