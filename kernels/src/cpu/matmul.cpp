// Matrix products. oneDNN's own threading changes the order of its sums with the thread count, so
// we cut the result into tiles that depend on the shape alone and give each to one thread.

#include <dnnl.h>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels {
namespace {

constexpr int64_t kTileRows = 512;
constexpr int64_t kTileColumns = 384;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The matrices in the last two axes of a tensor, as BLAS wants them described.
struct Operand {
  explicit Operand(const Tensor& x)
      : tensor(x),
        row_major((x.size(-1) == 1 || x.stride(-1) == 1) &&
                  (x.size(-2) == 1 || x.stride(-2) >= x.size(-1))),
        leading(row_major ? std::max(x.stride(-2), x.size(-1))
                          : std::max(x.stride(-1), x.size(-2))) {}

  char transposition() const { return row_major ? 'N' : 'T'; }

  const float* at(int64_t batch, int64_t row, int64_t column) const {
    int64_t offset = row * tensor.stride(-2) + column * tensor.stride(-1);
    for (int axis = tensor.rank() - 3; axis >= 0; --axis) {
      offset += batch % tensor.size(axis) * tensor.stride(axis);
      batch /= tensor.size(axis);
    }
    return tensor.data<float>() + offset;
  }

  const Tensor& tensor;
  bool row_major;
  int64_t leading;
};

}  // namespace

void CpuBackend::matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue,
                        const Tensor& out) const {
  if (out.numel() == 0) return;
  const int64_t m = out.size(-2);
  const int64_t n = out.size(-1);
  const int64_t k = a.size(-1);
  const int64_t row_tiles = divide_up(m, kTileRows);
  const int64_t column_tiles = divide_up(n, kTileColumns);
  const int64_t tile_rows = divide_up(m, row_tiles);
  const int64_t tiles = out.numel() / (m * n) * row_tiles * column_tiles;

  const Operand left(a);
  const Operand right(b);
  const float* bias = epilogue.bias.defined() ? epilogue.bias.data<float>() : nullptr;
  auto* results = out.mutable_data<float>();
  float* products =
      epilogue.pre_activation.defined() ? epilogue.pre_activation.mutable_data<float>() : results;
  const bool adds = bias != nullptr || epilogue.write == Write::kAccumulate;

  const auto multiply_tile = [&](int64_t tile) {
    const int64_t batch = tile / column_tiles / row_tiles;
    const int64_t row = tile / column_tiles % row_tiles * tile_rows;
    const int64_t column = tile % column_tiles * kTileColumns;
    const int64_t rows = std::min(tile_rows, m - row);
    const int64_t columns = std::min(kTileColumns, n - column);
    const int64_t first = (batch * m + row) * n + column;

    for (int64_t at = first; at < first + rows * n; at += n) {
      if (bias != nullptr) std::copy_n(bias + column, columns, products + at);
      if (k == 0 && !adds) std::fill_n(products + at, columns, 0.0F);
    }
    if (k > 0) {
      const dnnl_status_t status =
          dnnl_sgemm(left.transposition(), right.transposition(), rows, columns, k, 1,
                     left.at(batch, row, 0), left.leading, right.at(batch, 0, column),
                     right.leading, adds ? 1 : 0, products + first, n);
      require<OutOfMemoryError>(status != dnnl_out_of_memory, "matmul: out of memory");
      require<Error>(status == dnnl_success, "matmul: oneDNN failed with status {}",
                     static_cast<int>(status));
    }
    if (!epilogue.activation) return;
    for (int64_t at = first; at < first + rows * n; at += n) {
      apply_unary(*epilogue.activation,
                  {.in = {products + at}, .out = results + at, .length = columns});
    }
  };
  parallel_for(tiles, rows_per_task(tile_rows * std::min(n, kTileColumns) * k / 16),
               [&](int64_t begin, int64_t end) {
                 for (int64_t tile = begin; tile < end; ++tile) multiply_tile(tile);
               });
}

}  // namespace tapegrad::kernels
