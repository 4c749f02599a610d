// Reductions along the middle axis of [outer, length, inner]. A long axis is cut into pieces of a
// fixed length, whose results are reduced in turn.

#include <algorithm>

#include "cuda/arrays.h"
#include "cuda/column_sums.h"
#include "cuda/cuda_backend.h"

namespace tapegrad::kernels::cuda {
namespace {

struct Pieces {
  Array x;
  Array out;  // [outer, pieces, inner]
  int64_t results;
  int64_t length;
  int64_t inner;
  int64_t piece_length;
  int64_t pieces;
};

template <class T>
__device__ T combine(Reduction op, T a, T b) {
  if (op == Reduction::kMax) return larger(a, b);
  return op == Reduction::kMin ? smaller(a, b) : static_cast<T>(static_cast<Wrapping<T>>(a) + b);
}

/// `Team` threads share a piece: a warp if its elements are neighbours, and otherwise one, whose
/// neighbours take the next columns.
template <class T, int Team>
__global__ void reduce_pieces(Reduction op, const Pieces all) {
  const int64_t result = thread_index() / Team;
  if (result >= all.results) return;
  const int64_t first = result / all.inner % all.pieces * all.piece_length;
  const int64_t line =
      result / all.inner / all.pieces * all.length * all.inner + result % all.inner;

  T total = across_parts(op) == Reduction::kSum ? 0 : load<T>(all.x, line + first * all.inner);
  for (int64_t i = first + lane() % Team; i < first + all.piece_length && i < all.length;
       i += Team) {
    const T x = load<T>(all.x, line + i * all.inner);
    const auto square = static_cast<T>(static_cast<Wrapping<T>>(x) * x);
    total = combine(op, total, op == Reduction::kSumOfSquares ? square : x);
  }
  if constexpr (Team > 1) total = across_warp(total, [op](T a, T b) { return combine(op, a, b); });
  if (lane() % Team == 0) store(total, all.out, result);
}

__global__ void sum_columns(Floats x, const __grid_constant__ ColumnSums<1> sums) {
  sums.add_up([&](int64_t /*row*/, Place at, Four(&terms)[1]) { terms[0] = at.get(x); });
}

template <class T>
__global__ void find_in_lines(Reduction op, Array x, int64_t results, int64_t length, int64_t inner,
                              Array out) {
  const int64_t result = warp_index();
  if (result >= results) return;
  const int64_t line = result / inner * length * inner + result % inner;
  const auto better = [=](int64_t i, int64_t j) {
    const int64_t earlier = i < j ? i : j;
    const int64_t later = i < j ? j : i;
    const T best = load<T>(x, line + earlier * inner);
    const T other = load<T>(x, line + later * inner);
    const bool holds = op == Reduction::kMax ? other <= best : other >= best;
    return is_nan(best) || holds ? earlier : later;
  };
  int64_t best = 0;
  for (int64_t i = lane(); i < length; i += kWarp) best = better(best, i);
  best = across_warp(best, better);
  if (lane() == 0) store(best, out, result);
}

/// A thread has a whole line.
template <class T>
__global__ void add_up_lines(Order order, Array x, int64_t lines, int64_t length, int64_t inner,
                             Array out) {
  if (thread_index() >= lines) return;
  const int64_t line = thread_index() / inner * length * inner + thread_index() % inner;
  T total = 0;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t at = line + (order == Order::kAscending ? i : length - 1 - i) * inner;
    total = combine(Reduction::kSum, total, load<T>(x, at));
    store(total, out, at);
  }
}

}  // namespace

void CudaBackend::reduce(Reduction op, const Tensor& x, const Tensor& out) const {
  const int64_t inner = x.size(2);
  Call call(out.device());
  if (op == Reduction::kSum && x.size(0) == 1 && inner >= kWarp &&
      (x.dtype() == DType::kFloat32 || x.dtype() == DType::kBFloat16)) {  // A bias's gradient.
    const ColumnSums<1> sums(call, x.select(0, 0), kTileColumns, {out});
    return call.launch(sums.threads(), sum_columns, call.in_floats(x), sums);
  }

  const int64_t piece_length = inner == 1 ? 64 * kWarp : 64;
  const int64_t pieces = std::max<int64_t>(divide_up(x.size(1), piece_length), 1);
  const Tensor partial =
      pieces == 1 ? out : Tensor::empty({x.size(0), pieces, inner}, out.options());

  const Pieces all{call.in_any(x), call.out_any(partial), partial.numel(), x.size(1),
                   inner,          piece_length,          pieces};
  visit_arithmetic(x.dtype(), [&]<class T>(T) {
    if (inner == 1) return call.launch(all.results * kWarp, reduce_pieces<T, kWarp>, op, all);
    call.launch(all.results, reduce_pieces<T, 1>, op, all);
  });
  if (pieces > 1) reduce(across_parts(op), partial, out);
}

void CudaBackend::find_extrema(Reduction op, const Tensor& x, const Tensor& out) const {
  const Call call(out.device());
  visit_arithmetic(x.dtype(), [&]<class T>(T) {
    call.launch(out.numel() * kWarp, find_in_lines<T>, op, call.in_any(x), out.numel(), x.size(1),
                x.size(2), call.out_any(out));
  });
}

void CudaBackend::cumsum(Order order, const Tensor& x, const Tensor& out) const {
  const Call call(out.device());
  const int64_t lines = x.size(0) * x.size(2);
  // As on the CPU, floats add up as doubles.
  call.launch(lines, is_floating(x.dtype()) ? add_up_lines<double> : add_up_lines<int64_t>, order,
              call.in_any(x), lines, x.size(1), x.size(2), call.out_any(out));
}

}  // namespace tapegrad::kernels::cuda
