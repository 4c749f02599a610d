// Large matrix products, cut into blocks for the cache and for threads. Only the cut along the
// inner axis touches the arithmetic, and that depends on its length alone. So a row of the result
// has the same bits at any thread count, and whatever other rows are multiplied with it.
//
// The left operand is packed first, for all threads. A task then takes a panel of its rows and a
// block of the right operand's columns, which it packs itself unless that was done in advance.

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/kernels/tensor_math.h"

#define HWY_TARGET_INCLUDE "cpu/matmul.cpp"
#include <hwy/foreach_target.h>

#include "cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

// A strip of this depth stays in the first-level cache, and this many rows in the second.
constexpr int64_t kBlockDepth = 384;
constexpr int64_t kBlockRows = 22 * kTileRows;
// Narrow, so that threads finish together.
constexpr int64_t kBlockColumns = 64;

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

/// Calls `body(first, count)` on even pieces of the inner axis, and once even if that is empty.
template <class Body>
HWY_INLINE void for_each_depth(int64_t inner, const Body& body) {
  const int64_t steps = std::max<int64_t>(divide_up(inner, kBlockDepth), 1);
  const int64_t depth = round_up(divide_up(inner, steps), 4);
  for (int64_t step = 0; step < steps; ++step) {
    body(step * depth, std::min(depth, inner - step * depth));
  }
}

/// Where a piece of a block of columns lies in a right operand that was packed whole.
int64_t packed_offset(int64_t inner, int64_t column, int64_t columns, int64_t depth) {
  return column * inner + Strips::size(depth, columns);
}

/// All of `b`, in the order in which tasks read it. It is kept until `b` is written to.
std::shared_ptr<Storage> packed_whole(const Tensor& b) {
  const Matrix right = matrix_of(b, 0);
  const Storage::CopyKey key{
      "packed", {b.offset(), right.rows, right.columns, right.row_stride, right.column_stride}};
  return b.storage()->arranged_copy(key, [&]() HWY_ATTR {
    const Tensor copy = Tensor::empty({Strips::size(right.rows, right.columns)});
    auto* out = copy.mutable_data<float>();
    parallel_for(right.columns, kBlockColumns, [&](int64_t begin, int64_t end) HWY_ATTR {
      for_each_depth(right.rows, [&](int64_t first, int64_t count) HWY_ATTR {
        pack_strips(right.some_columns(begin, end - begin).some_rows(first, count),
                    out + packed_offset(right.rows, begin, end - begin, first));
      });
    });
    return copy.storage();
  });
}

class Product {
 public:
  Product(const Tensor& a, const Tensor& b, Lifetime lifetime, const Epilogue& epilogue,
          const Tensor& out)
      : a_(a),
        b_(b),
        epilogue_(epilogue),
        m_(out.size(-2)),
        n_(out.size(-1)),
        inner_(a.size(-1)),
        batches_(out.numel() / (m_ * n_)),
        column_blocks_(divide_up(n_, kBlockColumns)),
        panel_rows_(choose_panel_rows()),
        panels_in_batch_(divide_up(m_, panel_rows_)),
        packed_b_(lifetime == Lifetime::kManyCalls && b.rank() == 2 ? packed_whole(b) : nullptr),
        results_(out.mutable_data<float>()),
        products_(epilogue.pre_activation.defined() ? epilogue.pre_activation.mutable_data<float>()
                                                    : results_) {}

  void run() const {
    // So many panels at a time that the copy stays small beside a large or broadcast operand.
    constexpr int64_t kMostPacked = int64_t{4} << 20;
    const int64_t panels = batches_ * panels_in_batch_;
    const int64_t panel_size = Tiles::size(panel_rows_, inner_);
    const int64_t at_once = std::min(panels, 1 + kMostPacked / (panel_size + 1));
    const Tensor buffer = Tensor::empty({at_once, panel_size});
    for (int64_t first = 0; first < panels; first += at_once) {
      const Panels some{first, std::min(at_once, panels - first), buffer.mutable_data<float>(),
                        panel_size};
      pack_panels(some);
      multiply_panels(some);
    }
  }

 private:
  /// A packed panel is the Tiles of each piece of the inner axis in turn.
  struct Panels {
    int64_t first;
    int64_t count;
    float* data;
    int64_t stride;
  };

  /// Each panel reads the right operand again, so rows are cut mainly to give threads work.
  int64_t choose_panel_rows() const {
    constexpr int64_t kFewestRows = 48;
    constexpr int64_t kMostRows = 1200;
    const int64_t wanted = std::max(
        divide_up(2 * int64_t{num_threads()}, batches_ * column_blocks_), divide_up(m_, kMostRows));
    return round_up(std::max(divide_up(m_, wanted), std::min(m_, kFewestRows)), kTileRows);
  }

  Matrix rows_of(int64_t panel) const {
    return matrix_of(a_, panel / panels_in_batch_)
        .some_rows(panel % panels_in_batch_ * panel_rows_, panel_rows_);
  }

  void pack_panels(const Panels& panels) const {
    constexpr int64_t kRows = 8 * kTileRows;
    const int64_t parts = divide_up(panel_rows_, kRows);
    const auto pack_part = [&](int64_t panel, int64_t row) HWY_ATTR {
      const Matrix left = rows_of(panels.first + panel);
      if (row >= left.rows) return;
      for_each_depth(inner_, [&](int64_t first, int64_t count) HWY_ATTR {
        pack_tiles(left.some_rows(row, kRows).some_columns(first, count),
                   panels.data + panel * panels.stride + panel_rows_ * first + row * count);
      });
    };
    parallel_for(panels.count * parts, rows_per_task(std::min(panel_rows_, kRows) * inner_),
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t i = begin; i < end; ++i) pack_part(i / parts, i % parts * kRows);
                 });
  }

  void multiply_panels(const Panels& panels) const {
    const int64_t columns = std::min(n_, kBlockColumns);
    for_each_task(panels.count * column_blocks_,
                  rows_per_task(panel_rows_ * columns * inner_ / kLanes),
                  packed_b_ ? 0 : Strips::size(std::min(inner_, kBlockDepth), columns),
                  [&](int64_t task, float* scratch) HWY_ATTR {
                    const int64_t panel = task / column_blocks_;
                    multiply_block(panels.first + panel, panels.data + panel * panels.stride,
                                   task % column_blocks_ * kBlockColumns, scratch);
                  });
  }

  void multiply_block(int64_t panel, const float* tiles, int64_t column, float* scratch) const {
    const int64_t batch = panel / panels_in_batch_;
    const int64_t rows = rows_of(panel).rows;
    const int64_t first_row = batch * m_ + panel % panels_in_batch_ * panel_rows_;
    const Matrix right = matrix_of(b_, batch).some_columns(column, kBlockColumns);
    const float* bias = epilogue_.bias.defined() ? epilogue_.bias.data<float>() : nullptr;
    const Destination out = Destination{products_, n_, bias}.from(first_row, column);

    for_each_depth(inner_, [&](int64_t first, int64_t count) HWY_ATTR {
      const Tiles left{tiles + panel_rows_ * first, rows, count};
      const Strips strips = packed_b_
                                ? Strips{reinterpret_cast<const float*>(packed_b_->data()) +
                                             packed_offset(inner_, column, right.columns, first),
                                         count, right.columns}
                                : pack_strips(right.some_rows(first, count), scratch);
      const bool adds = first > 0 || epilogue_.write == Write::kAccumulate;
      for (int64_t row = 0; row < rows; row += kBlockRows) {
        const Tiles some = left.some_rows(row, kBlockRows);
        multiply(some, strips, (adds ? out.accumulating() : out).from(row, 0));
        if (first + count == inner_) activate(first_row + row, some.rows, column, right.columns);
      }
    });
  }

  void activate(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
    for (int64_t i = row; epilogue_.activation && i < row + rows; ++i) {
      const int64_t at = i * n_ + column;
      apply_unary(*epilogue_.activation,
                  {.in = {products_ + at}, .out = results_ + at, .length = columns});
    }
  }

  const Tensor& a_;
  const Tensor& b_;
  const Epilogue& epilogue_;
  int64_t m_;
  int64_t n_;
  int64_t inner_;
  int64_t batches_;
  int64_t column_blocks_;
  int64_t panel_rows_;
  int64_t panels_in_batch_;
  std::shared_ptr<Storage> packed_b_;
  float* results_;
  float* products_;  // Before the activation.
};

void multiply_tensors(const Tensor& a, const Tensor& b, Lifetime lifetime, const Epilogue& epilogue,
                      const Tensor& out) {
  Product(a, b, lifetime, epilogue, out).run();
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(multiply_tensors);

void CpuBackend::matmul(const Tensor& a, const Tensor& b, Lifetime lifetime,
                        const Epilogue& epilogue, const Tensor& out) const {
  if (epilogue.row_sums.defined()) sum_rows(a, epilogue.row_sums);
  if (out.numel() > 0) HWY_DYNAMIC_DISPATCH(multiply_tensors)(a, b, lifetime, epilogue, out);
}

}  // namespace tapegrad::kernels
#endif
