#include "cpu/products/thin.h"

#include <cmath>

#include "cpu/copy.h"
#include "tapegrad/kernels/tensor_math.h"

#ifndef HWY_TARGET_INCLUDE
namespace tapegrad::kernels {

constexpr int64_t kShortInner = 16;
constexpr int64_t kThinTile = 512;

/// A factor of a tile of results.
struct ThinFactor {
  const float* first;
  Steps steps;
  int64_t inner_step;
};

struct ThinTile {
  ThinFactor a;
  ThinFactor b;
  float* out;
  Steps out_steps;
  int64_t rows;
  int64_t columns;
  int64_t inner;
  Write write;
};

}  // namespace tapegrad::kernels
#endif

#define HWY_TARGET_INCLUDE "cpu/products/thin.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// Rounded as hn::MulAdd is.
HWY_INLINE float multiply_add(float a, float b, float sum) {
  return HWY_NATIVE_FMA ? __builtin_fmaf(a, b, sum) : a * b + sum;
}

HWY_INLINE float chain(const float* a, int64_t a_step, const float* b, int64_t b_step,
                       int64_t length) {
  float sum = 0;
  for (int64_t k = 0; k < length; ++k) sum = multiply_add(a[k * a_step], b[k * b_step], sum);
  return sum;
}

/// For neighbouring columns. Their multiply-adds need not wait for each other.
HWY_INLINE void four_chains(ThinFactor a, ThinFactor b, int64_t length, float* out) {
  std::array<float, 4> sums{};
  for (int64_t k = 0; k < length; ++k, a.first += a.inner_step, b.first += b.inner_step) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      sums[i] = multiply_add(a.first[i * a.steps.column], b.first[i * b.steps.column], sums[i]);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) out[i] = sums[i];
}

float long_dot(const float* a, int64_t a_step, const float* b, int64_t b_step, int64_t length) {
  if (a_step == 1 && b_step == 1) {
    const int64_t whole = length / kShortInner * kShortInner;
    return sum_over(whole, [&](Lanes at) HWY_ATTR { return at.load(a) * at.load(b); }) +
           chain(a + whole, 1, b + whole, 1, length - whole);
  }
  std::array<float, 4> sums{};
  int64_t k = 0;
  for (; k + 4 <= length; k += 4) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      sums[i] = multiply_add(a[(k + i) * a_step], b[(k + i) * b_step], sums[i]);
  }
  return sums[0] + sums[1] + sums[2] + sums[3] +
         chain(a + k * a_step, a_step, b + k * b_step, b_step, length - k);
}

/// The chains of neighbouring results advance together, where one factor is the same for all.
void chains_side_by_side(const float* wide, int64_t wide_step, const float* shared,
                         int64_t shared_step, int64_t inner, int64_t count, float* sums) {
  if (inner <= kShortInner) {
    constexpr int kVectors = 4;
    int64_t i = 0;
    for (; i + kVectors * kLanes <= count; i += kVectors * kLanes) {
      std::array<Floats, kVectors> some{splat(0), splat(0), splat(0), splat(0)};
      for (int64_t k = 0; k < inner; ++k) {
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          some[v] = hn::MulAdd(hn::LoadU(kTag, wide + k * wide_step + i + v * kLanes),
                               splat(shared[k * shared_step]), some[v]);
        }
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) hn::StoreU(some[v], kTag, sums + i + v * kLanes);
    }
    wide += i;
    sums += i;
    count -= i;
  }
  std::fill_n(sums, count, 0.0F);
  for (int64_t k = 0; k < inner; ++k, wide += wide_step) {
    const float factor = shared[k * shared_step];
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) sums[i] = multiply_add(wide[i], factor, sums[i]);
  }
}

void multiply_thin_tile(ThinTile tile) {
  if (tile.columns < kShortInner && tile.rows > tile.columns) {
    std::swap(tile.rows, tile.columns);
    for (Steps* steps : {&tile.a.steps, &tile.b.steps, &tile.out_steps})
      *steps = steps->transposed();
  }
  if (tile.a.steps.column == 0) std::swap(tile.a, tile.b);
  std::array<float, kShortInner * kThinTile / 2> shared;
  if (tile.a.steps.row == 0 && tile.a.steps.column > 1 && tile.b.steps.column == 0 &&
      tile.rows > 1 && tile.inner <= kShortInner) {
    // Every row needs the same elements, so it pays to lay them side by side.
    copy_tile(sizeof(float), tile.a.first, {tile.a.inner_step, tile.a.steps.column}, shared.data(),
              {tile.columns, 1}, tile.inner, tile.columns);
    tile.a = {shared.data(), {0, 1}, tile.columns};
  }
  const auto [a, b, out, out_steps, rows, columns, inner, write] = tile;

  std::array<float, kThinTile> sums;
  for (int64_t row = 0; row < rows; ++row) {
    const float* left = a.first + row * a.steps.row;
    const float* right = b.first + row * b.steps.row;
    float* results = out + row * out_steps.row;
    if (a.steps.column == 1 && b.steps.column == 0 && columns >= kShortInner) {
      const bool is_direct = write == Write::kOverwrite && out_steps.column == 1;
      chains_side_by_side(left, a.inner_step, right, b.inner_step, inner, columns,
                          is_direct ? results : sums.data());
      if (is_direct) continue;
    } else {
      int64_t i = 0;
      for (; inner <= kShortInner && i + 4 <= columns; i += 4) {
        four_chains({left, a.steps, a.inner_step}, {right, b.steps, b.inner_step}, inner, &sums[i]);
        left += 4 * a.steps.column;
        right += 4 * b.steps.column;
      }
      for (; i < columns; ++i, left += a.steps.column, right += b.steps.column) {
        sums[i] = inner <= kShortInner ? chain(left, a.inner_step, right, b.inner_step, inner)
                                       : long_dot(left, a.inner_step, right, b.inner_step, inner);
      }
    }
    if (write == Write::kOverwrite) {
      copy_tile(sizeof(float), sums.data(), {0, 1}, results, out_steps, 1, columns);
    } else {
      for (int64_t i = 0; i < columns; ++i) results[i * out_steps.column] += sums[i];
    }
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(multiply_thin_tile);

bool is_thin(const Tensor& a, const Tensor& out) {
  constexpr int64_t kFew = 8;
  constexpr int64_t kLongInner = 1024;
  const int64_t inner = a.size(-1);
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  if (columns == 1) return true;
  if (inner <= kShortInner) return std::min(rows, columns) < kFew;
  return inner >= kLongInner && rows * columns <= 4 * kFew;
}

void multiply_thin(const Tensor& a, const Tensor& b, Write write, const Tensor& out) {
  // As in a reduction, a long inner axis is cut into blocks of a fixed length.
  constexpr int64_t kBlockLength = 4096;
  const int64_t inner = a.size(-1);
  const int64_t blocks = std::max<int64_t>(divide_up(inner, kBlockLength), 1);
  const Tensor partial = blocks == 1 ? out : Tensor::empty({blocks, out.numel()});

  const Strides a_strides = a.strides().with(-1, 0);
  const Strides b_strides = b.strides().with(-2, 0);
  const int64_t work = std::clamp<int64_t>(inner, 1, kBlockLength);  // For each result.
  const int64_t capacity = a.stride(-1) == 1 ? std::min(kThinTile, 4 * kGrain / work) : kThinTile;
  const Tiling tiling(out.shape(), std::array{&out.strides(), &a_strides, &b_strides}, capacity);
  auto* const results = partial.mutable_data<float>();
  const int64_t grain = rows_per_task(std::min(capacity, out.numel()) * work);
  parallel_for(blocks * tiling.count(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end;) {
      const int64_t block = task / tiling.count();
      const int64_t first = task % tiling.count();
      const int64_t last = std::min(tiling.count(), first + end - task);
      const int64_t k = block * kBlockLength;
      const auto factor = [&](const Tensor& x, int operand, int axis, const Tiling::Tile& tile) {
        return ThinFactor{x.data<float>() + tile.first[operand] + k * x.stride(axis),
                          tiling.steps(operand), x.stride(axis)};
      };
      tiling.for_each(first, last, [&](const Tiling::Tile& tile) {
        const auto kernel = HWY_DYNAMIC_DISPATCH(multiply_thin_tile);
        kernel({factor(a, 1, -1, tile), factor(b, 2, -2, tile),
                results + block * out.numel() + tile.first[0], tiling.steps(0), tile.rows,
                tile.columns, std::min(kBlockLength, inner - k),
                blocks == 1 ? write : Write::kOverwrite});
      });
      task += last - first;
    }
  });
  if (blocks == 1) return;
  const Tensor sums = reduce(Reduction::kSum, partial, {0}).view(out.shape());
  write == Write::kAccumulate ? add_into(sums, out) : copy_into(sums, out);
}

}  // namespace tapegrad::kernels
#endif
