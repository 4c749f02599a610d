// Large matrix products, cut into blocks for the cache and for threads. Only the cut along the
// inner axis touches the arithmetic, and that depends on its length alone. So a row of the result
// has the same bits at any thread count, and whatever other rows are multiplied with it.

#include <cstring>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"

#define HWY_TARGET_INCLUDE "cpu/matmul.cpp"
#include <hwy/foreach_target.h>

#include "cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

// A packed block of the right operand, 192 KiB, has to stay in the second-level cache.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockColumns = 192;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Matrix number `batch` of a tensor.
Matrix matrix_of(const Tensor& x, int64_t batch) {
  int64_t offset = 0;
  for (int axis = x.rank() - 3; axis >= 0; --axis) {
    offset += batch % x.size(axis) * x.stride(axis);
    batch /= x.size(axis);
  }
  return {x.data<float>() + offset, x.size(-2), x.size(-1), x.stride(-2),
          x.size(-1) == 1 ? 1 : x.stride(-1)};
}

/// multiply for a column-major `a`, whose columns lie too far apart for the cache: a few tiles of
/// rows at a time are first copied together.
void multiply_column_major(const Matrix& a, const PackedMatrix& b, const Destination& out) {
  constexpr int64_t kTiles = 8;
  constexpr int64_t kTileSize =
      kTileRows * kBlockDepth + kCacheLine;  // Off each other's cache sets.
  std::array<float, kTiles * kTileSize> tiles;
  for (int64_t first = 0; first < a.rows; first += kTiles * kTileRows) {
    const Matrix rows = a.some_rows(first, kTiles * kTileRows);
    const int64_t whole = rows.rows / kTileRows;
    for (int64_t k = 0; k < a.columns; ++k) {
      for (int64_t i = 0; i <= rows.rows; i += kCacheLine) prefetch(rows.at(i, k + 8));
      for (int64_t tile = 0; tile < whole; ++tile) {
        std::memcpy(&tiles[tile * kTileSize + k * kTileRows], rows.at(0, k) + tile * kTileRows,
                    kTileRows * sizeof(float));
      }
    }
    for (int64_t tile = 0; tile < whole; ++tile) {
      multiply({&tiles[tile * kTileSize], kTileRows, a.columns, 1, kTileRows}, b,
               out.from(first + tile * kTileRows, 0));
    }
    multiply(rows.some_rows(whole * kTileRows, kTileRows), b,
             out.from(first + whole * kTileRows, 0));
  }
}

void multiply_block(const Matrix& a, const Matrix& b, Destination out) {
  const int64_t steps = std::max<int64_t>(divide_up(a.columns, kBlockDepth), 1);
  const int64_t depth = divide_up(divide_up(a.columns, steps), 4) * 4;
  for (int64_t step = 0; step < steps; ++step, out = out.accumulating()) {
    const Matrix left = a.some_columns(step * depth, depth);
    const PackedMatrix right(b.some_rows(step * depth, depth));
    if (left.row_stride == 1 && left.column_stride > 1) {
      multiply_column_major(left, right, out);
    } else {
      multiply(left, right, out);
    }
  }
}

void multiply_tensors(const Tensor& a, const Tensor& b, const Epilogue& epilogue,
                      const Tensor& out) {
  const int64_t m = out.size(-2);
  const int64_t n = out.size(-1);
  const int64_t batches = out.numel() / (m * n);
  const int64_t column_blocks = divide_up(n, kBlockColumns);
  // Each block of rows packs the right operand again, so rows are cut only to give threads work.
  constexpr int64_t kFewestRows = 96;
  const int64_t wanted_blocks = divide_up(2 * int64_t{num_threads()}, batches * column_blocks);
  const int64_t block_rows =
      divide_up(std::max(divide_up(m, wanted_blocks), kFewestRows), kTileRows) * kTileRows;
  const int64_t row_blocks = divide_up(m, block_rows);

  auto* results = out.mutable_data<float>();
  float* products =
      epilogue.pre_activation.defined() ? epilogue.pre_activation.mutable_data<float>() : results;
  const float* bias = epilogue.bias.defined() ? epilogue.bias.data<float>() : nullptr;

  const auto run_block = [&](int64_t block) HWY_ATTR {
    const int64_t batch = block / column_blocks / row_blocks;
    const int64_t row = block / column_blocks % row_blocks * block_rows;
    const int64_t column = block % column_blocks * kBlockColumns;
    const Matrix left = matrix_of(a, batch).some_rows(row, block_rows);
    const Matrix right = matrix_of(b, batch).some_columns(column, kBlockColumns);
    const Destination to = Destination{products, n, bias}.from(batch * m + row, column);
    multiply_block(left, right, epilogue.write == Write::kAccumulate ? to.accumulating() : to);

    for (int64_t i = 0; epilogue.activation && i < left.rows; ++i) {
      const int64_t at = (batch * m + row + i) * n + column;
      apply_unary(*epilogue.activation,
                  {.in = {products + at}, .out = results + at, .length = right.columns});
    }
  };
  const int64_t work = std::min(m, block_rows) * std::min(n, kBlockColumns) * a.size(-1) / kLanes;
  parallel_for(batches * row_blocks * column_blocks, rows_per_task(work),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t block = begin; block < end; ++block) run_block(block);
               });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(multiply_tensors);

void CpuBackend::matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue,
                        const Tensor& out) const {
  if (out.numel() > 0) HWY_DYNAMIC_DISPATCH(multiply_tensors)(a, b, epilogue, out);
}

}  // namespace tapegrad::kernels
#endif
