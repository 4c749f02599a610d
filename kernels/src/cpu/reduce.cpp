#include <bit>
#include <cmath>
#include <cstring>

#include "cpu/copy.h"
#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/tasks.h"

#ifndef HWY_TARGET_INCLUDE
namespace tapegrad::kernels {

/// Matrices whose columns are each reduced to one element. Their results lie back to back.
struct Matrices {
  const void* first;
  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t stride;  // Of a row. A matrix takes up `rows` of those.
};

/// Narrow rows are reduced side by side, up to this many elements at a time.
constexpr int64_t kSideBySide = 128;

}  // namespace tapegrad::kernels
#endif

#define HWY_TARGET_INCLUDE "cpu/reduce.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

template <Reduction Op, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if (Op == Reduction::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (Op == Reduction::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return 0;
}

template <Reduction Op, class T>
HWY_INLINE T fold(T total, T x) {
  if constexpr (Op == Reduction::kMax) return larger(total, x);
  if constexpr (Op == Reduction::kMin) return smaller(total, x);
  return static_cast<T>(wrapping(total) + wrapping(x) * (Op == Reduction::kSum ? 1 : wrapping(x)));
}

template <Reduction Op>
HWY_INLINE Floats fold_vector(Floats total, Floats x) {
  if constexpr (Op == Reduction::kSum) return total + x;
  if constexpr (Op == Reduction::kSumOfSquares) return hn::MulAdd(x, x, total);
  return Op == Reduction::kMax ? hn::Max(total, x) : hn::Min(total, x);
}

/// The floats that one vector of AVX-512 holds, or two of AVX2.
constexpr int64_t kChunk = kSumParts * kLanes;

template <Reduction Op>
HWY_INLINE float reduce_line(const float* x, int64_t length) {
  // Totals take turns, so that one addition need not wait for the one before.
  constexpr int kTotals = 3 * kSumParts;
  constexpr Reduction kJoin = across_parts(Op);
  std::array<Floats, kTotals> totals;
#pragma GCC unroll 6
  for (Floats& total : totals) total = splat(identity<Op, float>());
  auto numbers = hn::FirstN(kTag, kLanes);  // The lanes that have seen no NaN.
  const auto take = [&](int first, int count, int64_t at) HWY_ATTR {
#pragma GCC unroll 6
    for (int i = 0; i < count; ++i) {
      const Floats some = hn::LoadU(kTag, x + at + i * kLanes);
      totals[first + i] = fold_vector<Op>(totals[first + i], some);
      if (kJoin != Reduction::kSum)
        numbers = hn::And(numbers, some == some);  // NOLINT(*-redundant-*)
    }
  };
  int64_t at = 0;
  for (; at + 3 * kChunk <= length; at += 3 * kChunk) take(0, kTotals, at);
  for (; at + kChunk <= length; at += kChunk) take(0, kSumParts, at);
  auto rest = identity<Op, float>();
  for (; at < length; ++at) rest = fold<Op>(rest, x[at]);

  const auto joined = [&](int i) HWY_ATTR {
    return fold_vector<kJoin>(fold_vector<kJoin>(totals[i], totals[kSumParts + i]),
                              totals[2 * kSumParts + i]);
  };
  const Floats all =
      kSumParts == 1 ? joined(0) : fold_vector<kJoin>(joined(0), joined(kSumParts - 1));
  if constexpr (kJoin == Reduction::kSum) return sum_of(all) + rest;
  if (!hn::AllTrue(kTag, numbers)) return NAN;
  return fold<Op>(rest, Op == Reduction::kMax ? max_of(all) : -max_of(hn::Neg(all)));
}

/// Integers may be taken in any order. There are at least 16.
template <Reduction Op, class Result, std::integral T>
HWY_INLINE Result reduce_integers(const T* x, int64_t length) {
  if constexpr (across_parts(Op) == Reduction::kSum) {
    uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < length; ++i) sum += fold<Op, Result>(0, x[i]);
    return static_cast<Result>(sum);
  } else if constexpr (sizeof(T) == 1) {  // Bools.
    constexpr T kDecisive = Op == Reduction::kMax ? 1 : 0;
    return std::memchr(x, kDecisive, length) != nullptr ? kDecisive : 1 - kDecisive;
  } else {
    constexpr hn::ScalableTag<T> kIntegers;
    constexpr auto kCount = static_cast<int64_t>(hn::MaxLanes(kIntegers));
    auto best = hn::LoadU(kIntegers, x + length - kCount);
    for (int64_t i = 0; i < length - kCount; i += kCount) {
      const auto some = hn::LoadU(kIntegers, x + i);
      best = Op == Reduction::kMax ? hn::Max(best, some) : hn::Min(best, some);
    }
    return hn::GetLane(Op == Reduction::kMax ? hn::MaxOfLanes(kIntegers, best)
                                             : hn::MinOfLanes(kIntegers, best));
  }
}

template <Reduction Op, class T, class Result>
HWY_INLINE void fold_row(const T* row, int64_t columns, Result* totals) {
#pragma omp simd
  for (int64_t i = 0; i < columns; ++i) totals[i] = fold<Op, Result>(totals[i], row[i]);
}

template <Reduction Op, class T, class Result>
void sweep_rows(const T* x, int64_t rows, int64_t columns, int64_t stride, Result* out) {
#pragma omp simd
  for (int64_t i = 0; i < columns; ++i) out[i] = identity<Op, Result>();
  for (int64_t row = 0; row < rows; ++row) fold_row<Op>(x + row * stride, columns, out);
}

/// Which of its ways is taken depends on the shape alone, never on the instruction set.
template <Reduction Op, class T, class Result>
void reduce_matrices(const Matrices all, Result* out) {
  const auto [first, count, rows, columns, stride] = all;
  constexpr int64_t kNarrow = 8;
  const auto group = static_cast<int64_t>(
      stride == columns ? std::bit_floor<uint64_t>(std::min(rows / 4, kSideBySide / columns)) : 0);
  const T* x = static_cast<const T*>(first);
  for (int64_t i = 0; i < count; ++i, x += rows * stride, out += columns) {
    if (stride == 1 && rows >= 2 * kNarrow) {
      if constexpr (std::is_integral_v<T>) {
        *out = reduce_integers<Op, Result>(x, rows);
      } else {
        *out = reduce_line<Op>(x, rows);
      }
    } else if (group > 1 && group * columns >= 2 * kNarrow) {
      std::array<Result, kSideBySide> totals;
      const int64_t width = group * columns;
      sweep_rows<Op>(x, rows / group, width, width, totals.data());
      fold_row<Op>(x + rows / group * width, rows % group * columns, totals.data());
      reduce_matrices<across_parts(Op), Result>({totals.data(), 1, group, columns, columns}, out);
    } else if (columns < kNarrow) {
      for (int64_t column = 0; column < columns; ++column) {
        auto total = identity<Op, Result>();
        for (int64_t row = 0; row < rows; ++row)
          total = fold<Op, Result>(total, x[row * stride + column]);
        out[column] = total;
      }
    } else {
      sweep_rows<Op>(x, rows, columns, stride, out);
    }
  }
}

void reduce_any(Reduction op, DType dtype, const Matrices& all, void* out) {
  using enum Reduction;
  visit_computed(dtype, [&]<class T>(T) {
    using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
    switch (op) {
      case kMax: return reduce_matrices<kMax, T>(all, static_cast<T*>(out));
      case kMin: return reduce_matrices<kMin, T>(all, static_cast<T*>(out));
      case kSum: return reduce_matrices<kSum, T>(all, static_cast<Sum*>(out));
      case kSumOfSquares: return reduce_matrices<kSumOfSquares, T>(all, static_cast<Sum*>(out));
    }
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(reduce_any);

namespace {

/// The same in float32, in a buffer of this thread's that stays in its cache.
Matrices widened(const Matrices& narrow, DType dtype) {
  thread_local std::vector<float> floats;
  const int64_t rows = narrow.count * narrow.rows;
  floats.resize(std::max<size_t>(floats.size(), rows * narrow.columns));
  const int64_t rows_at_once = narrow.stride == narrow.columns ? rows : 1;
  for (int64_t row = 0; row < rows; row += rows_at_once) {
    convert(static_cast<const uint16_t*>(narrow.first) + row * narrow.stride, dtype,
            floats.data() + row * narrow.columns, DType::kFloat32, rows_at_once * narrow.columns);
  }
  return {floats.data(), narrow.count, narrow.rows, narrow.columns, narrow.columns};
}

}  // namespace

void CpuBackend::reduce(Reduction op, const Tensor& x, const Tensor& out) const {
  if (out.numel() == 0) return;

  // A long axis is cut into blocks of a fixed length, whose results are reduced in turn. That gives
  // threads work without changing the order, and keeps rounding errors from growing with length.
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  const int64_t block_length = inner == 1 ? kGrain : 64 * std::max<int64_t>(kSideBySide / inner, 1);
  const int64_t blocks = std::max<int64_t>(divide_up(length, block_length), 1);
  const Tensor partial =
      blocks == 1 ? out : Tensor::empty({x.size(0), blocks, inner}, out.options());

  const int64_t strip_width = is_narrow(x.dtype()) ? 512 : 4096;
  const int64_t strips = divide_up(inner, strip_width);
  const int64_t grain =
      rows_per_task(std::min(length, block_length) * std::min(inner, strip_width));
  std::byte* const results = partial.mutable_bytes();
  parallel_for(x.size(0) * blocks * strips, grain, [&](int64_t begin, int64_t end) {
    const int64_t at_once = blocks * strips == 1 ? end - begin : 1;
    for (int64_t task = begin; task < end; task += at_once) {
      const int64_t block = task / strips;
      const int64_t column = task % strips * strip_width;
      const int64_t row = block % blocks * block_length;
      const Matrices some{
          x.bytes() + ((block / blocks * length + row) * inner + column) * size_of(x.dtype()),
          at_once, std::min(block_length, length - row), std::min(strip_width, inner - column),
          inner};
      const auto kernel = HWY_DYNAMIC_DISPATCH(reduce_any);
      kernel(op, widen(x.dtype()), is_narrow(x.dtype()) ? widened(some, x.dtype()) : some,
             results + (block * inner + column) * size_of(out.dtype()));
    }
  });
  if (blocks > 1) reduce(across_parts(op), partial, out);
}

}  // namespace tapegrad::kernels
#endif
