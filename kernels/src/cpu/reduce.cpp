#include <cmath>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/reduce.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

HWY_INLINE float identity_of(Reduction op) { return op == Reduction::kMax ? -kInfinity : 0; }

HWY_INLINE Floats fold(Reduction op, Floats total, Floats x) {
  if (op == Reduction::kSum) return total + x;
  if (op == Reduction::kSumOfSquares) return hn::MulAdd(x, x, total);
  return nan_or(total, hn::IfThenElse(total > x, total, x));
}

float reduce_line(Reduction op, const float* x, int64_t length) {
  // Totals take turns, so that one addition need not wait for the one before.
  constexpr int kTotals = 3 * kSumParts;
  std::array<Floats, kTotals> totals;
  totals.fill(splat(identity_of(op)));
  const auto take = [&](Floats some) HWY_ATTR {
    const Floats next = fold(op, totals[0], some);
#pragma GCC unroll 6
    for (int i = 0; i < kTotals; ++i) totals[i] = i + 1 < kTotals ? totals[i + 1] : next;
  };
  for_each_vector(length, [&](Lanes at) HWY_ATTR {
    __builtin_prefetch(x + at.index + 64 * kCacheLine);
    take(at.load(x, identity_of(op)));
  });
  if (divide_up(length, kLanes) % kSumParts != 0) take(splat(identity_of(op)));

  Total sum;
  for (int i = 0; i < kSumParts; ++i)
    sum.add(totals[i] + totals[kSumParts + i] + totals[2 * kSumParts + i]);
  if (op != Reduction::kMax) return sum.value();
  Floats peaks = totals[0];
  for (const Floats& total : totals) peaks = fold(op, peaks, total);
  return hn::AllTrue(kTag, peaks == peaks) ? max_of(peaks) : NAN;  // NOLINT(*-redundant-*)
}

void reduce_columns(Reduction op, const float* x, int64_t rows, int64_t columns, int64_t stride,
                    float* out) {
  std::fill_n(out, columns, identity_of(op));
  for (int64_t row = 0; row < rows; ++row, x += stride) {
    for_each_vector(columns,
                    [&](Lanes at) HWY_ATTR { at.store(fold(op, at.load(out), at.load(x)), out); });
  }
}

int64_t argmax_line(const float* x, int64_t length, int64_t step) {
  if (step == 1) {
    const float peak = reduce_line(Reduction::kMax, x, length);
    return std::find_if(x, x + length, [&](float v) { return v == peak || std::isnan(v); }) - x;
  }
  int64_t best = 0;
  for (int64_t i = 1; i < length && !std::isnan(x[best * step]); ++i) {
    if (!(x[i * step] <= x[best * step])) best = i;
  }
  return best;
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(reduce_line);
HWY_EXPORT(reduce_columns);
HWY_EXPORT(argmax_line);

void CpuBackend::reduce(Reduction op, const Tensor& x, const Tensor& out) const {
  // A long axis is cut into blocks of a fixed length, whose results are reduced in turn. That gives
  // threads work without changing the order, and keeps rounding errors from growing with length.
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  const int64_t block_length = inner == 1 ? kGrain : 64;
  const int64_t blocks = std::max<int64_t>((length + block_length - 1) / block_length, 1);
  const Tensor partial = blocks == 1 ? out : Tensor::empty({x.size(0), blocks, inner});

  constexpr int64_t kStripWidth = 4096;
  const int64_t strips = (inner + kStripWidth - 1) / kStripWidth;
  const int64_t grain =
      rows_per_task(std::min(length, block_length) * std::min(inner, kStripWidth));
  const auto* values = x.data<float>();
  auto* results = partial.mutable_data<float>();
  parallel_for(x.size(0) * blocks * strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t block = task / strips;
      const int64_t column = task % strips * kStripWidth;
      const int64_t first = block % blocks * block_length;
      const int64_t count = std::min(block_length, length - first);
      const float* from = values + (block / blocks * length + first) * inner + column;
      if (inner == 1) {
        results[block] = HWY_DYNAMIC_DISPATCH(reduce_line)(op, from, count);
      } else {
        const auto kernel = HWY_DYNAMIC_DISPATCH(reduce_columns);
        kernel(op, from, count, std::min(kStripWidth, inner - column), inner,
               results + block * inner + column);
      }
    }
  });
  if (blocks > 1) reduce(op == Reduction::kMax ? op : Reduction::kSum, partial, out);
}

void CpuBackend::argmax(const Tensor& x, const Tensor& out) const {
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  auto* results = out.mutable_data<int64_t>();
  parallel_for(out.numel(), rows_per_task(length), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const float* line = x.data<float>() + i / inner * length * inner + i % inner;
      results[i] = HWY_DYNAMIC_DISPATCH(argmax_line)(line, length, inner);
    }
  });
}

}  // namespace tapegrad::kernels
#endif
