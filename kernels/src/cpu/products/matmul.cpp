// Large matrix products, cut into blocks for the cache and for threads. Only the cut along the
// inner axis touches the arithmetic, and that depends on its length alone. So a row of the result
// has the same bits at any thread count, and whatever other rows are multiplied with it. Products
// that are too thin to pack go to thin.cpp.
//
// The left operand is packed first, for all threads. A task then takes a panel of its rows and a
// block of the right operand's columns, which it packs itself unless that was done in advance.
// A Format supplies the packing and the micro-kernel.

#include "cpu/cpu_backend.h"
#include "cpu/products/thin.h"
#include "cpu/runs.h"
#include "cpu/tasks.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/integer_product.h"
#include "tapegrad/kernels/tensor_math.h"

#define HWY_TARGET_INCLUDE "cpu/products/matmul.cpp"
#include <hwy/foreach_target.h>

#include "cpu/products/format-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

// This many packed rows stay in the second-level cache.
constexpr int64_t kBlockRows = 22 * kTileRows;
// Narrow, so that threads finish together.
constexpr int64_t kBlockColumns = kMaxLinesPacked;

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

/// A block of the inner axis, and where its words lie among those of a packed line.
struct Block {
  int64_t first;
  int64_t length;
  int64_t first_word;
  int64_t words;
};

/// There is one even if the axis is empty.
std::vector<Block> blocks_of(int64_t inner, const Format& format) {
  const int64_t longest = format.block_length(inner);
  std::vector<Block> blocks;
  for (int64_t first = 0, word = 0; first == 0 || first < inner; first += longest) {
    const int64_t length = std::min(longest, inner - first);
    blocks.push_back({first, length, word, format.words(length)});
    word += blocks.back().words;
  }
  return blocks;
}

class Product {
 public:
  Product(const Tensor& a, const Tensor& b, std::optional<IntegerFormat> rounding,
          Lifetime lifetime, const Epilogue& epilogue, const Tensor& out)
      : a_(a),
        b_(b),
        epilogue_(epilogue),
        format_(rounding ? integer_format(*rounding) : float32_format()),
        m_(out.size(-2)),
        n_(out.size(-1)),
        blocks_(blocks_of(a.size(-1), format_)),
        words_(blocks_.back().first_word + blocks_.back().words),
        scratch_size_(round_up(format_.scratch_size(blocks_[0].length), kCacheLine)),
        batches_(out.numel() / (m_ * n_)),
        column_blocks_(divide_up(n_, kBlockColumns)),
        panel_rows_(choose_panel_rows()),
        panels_in_batch_(divide_up(m_, panel_rows_)),
        packed_b_(lifetime == Lifetime::kManyCalls && b.rank() == 2 ? packed_whole(rounding)
                                                                    : nullptr),
        results_(out.mutable_data<float>()),
        products_(epilogue.pre_activation.defined() ? epilogue.pre_activation.mutable_data<float>()
                                                    : results_) {}

  void run() const {
    // So many panels at a time that the copy stays small beside a large or broadcast operand.
    constexpr int64_t kMaxPacked = int64_t{4} << 20;
    const int64_t panels = batches_ * panels_in_batch_;
    const int64_t panel_size = Tiles::size(panel_rows_, words_);
    // A left operand that all batches share is packed once, if it fits.
    const int64_t most = 1 + kMaxPacked / (panel_size + 1);
    const bool is_shared = panels_in_batch_ <= most && batches_ > 1 &&
                           unbroadcast(a_).shape().range(0, -2).numel() == 1;
    const int64_t packed = is_shared ? panels_in_batch_ : std::min(panels, most);
    const int64_t at_once = is_shared ? panels : packed;
    const Tensor buffer = Tensor::empty({packed, panel_size});
    for (int64_t first = 0; first < panels; first += at_once) {
      const int64_t count = std::min(at_once, panels - first);
      const Panels some{first, count, std::min(packed, count), buffer.mutable_data<float>(),
                        panel_size};
      pack_panels(some);
      multiply_panels(some);
    }
  }

 private:
  /// A packed panel is the Tiles of each block of the inner axis in turn.
  struct Panels {
    int64_t first;
    int64_t count;
    int64_t distinct;  // The others repeat these.
    float* data;
    int64_t stride;
  };

  /// Where a block of some columns lies in a right operand that was packed whole.
  int64_t packed_offset(int64_t column, int64_t columns, const Block& block) const {
    return column * words_ + Strips::size(block.first_word, columns);
  }

  /// All of `b`, in the order in which tasks read it. It is kept until `b` is written to.
  std::shared_ptr<Storage> packed_whole(std::optional<IntegerFormat> rounding) const {
    constexpr std::array kNames{"packed int16", "packed int8", "packed rotated int8"};
    const Matrix right = matrix_of(b_, 0);
    const Storage::CopyKey key{
        rounding ? kNames.at(static_cast<size_t>(*rounding)) : "packed",
        {b_.offset(), right.rows, right.columns, right.row_stride, right.column_stride}};
    return b_.storage()->cached_copy(key, [&]() HWY_ATTR {
      const Tensor copy = Tensor::empty({Strips::size(words_, right.columns)});
      auto* out = copy.mutable_data<float>();
      for_each_task(column_blocks_, 1, scratch_size_, [&](int64_t task, float* scratch) HWY_ATTR {
        const int64_t column = task * kBlockColumns;
        const Matrix some = right.some_columns(column, kBlockColumns);
        for (const Block& block : blocks_) {
          format_.pack_right(some.some_rows(block.first, block.length),
                             out + packed_offset(column, some.columns, block), scratch);
        }
      });
      return copy.storage();
    });
  }

  /// Each panel reads the right operand again, so rows are cut mainly to give threads work.
  int64_t choose_panel_rows() const {
    constexpr int64_t kFewestRows = 48;
    constexpr int64_t kMaxRows = 1200;
    const int64_t wanted = std::max(
        divide_up(2 * int64_t{num_threads()}, batches_ * column_blocks_), divide_up(m_, kMaxRows));
    return round_up(std::max(divide_up(m_, wanted), std::min(m_, kFewestRows)), kTileRows);
  }

  Matrix rows_of(int64_t panel) const {
    return matrix_of(a_, panel / panels_in_batch_)
        .some_rows(panel % panels_in_batch_ * panel_rows_, panel_rows_);
  }

  void pack_panels(const Panels& panels) const {
    // Rows that lie side by side are best read a few cache lines at a time.
    const int64_t part_rows = (a_.stride(-1) == 1 ? 2 : 8) * kTileRows;
    const int64_t parts = divide_up(panel_rows_, part_rows);
    const auto pack_part = [&](int64_t task, float* scratch) HWY_ATTR {
      const int64_t panel = task / parts;
      const int64_t row = task % parts * part_rows;
      const Matrix left = rows_of(panels.first + panel);
      if (row >= left.rows) return;
      for (const Block& block : blocks_) {
        format_.pack_left(left.some_rows(row, part_rows).some_columns(block.first, block.length),
                          panels.data + panel * panels.stride + panel_rows_ * block.first_word +
                              row * block.words,
                          scratch);
      }
    };
    for_each_task(panels.distinct * parts,
                  rows_per_task(std::min(panel_rows_, part_rows) * a_.size(-1)), scratch_size_,
                  pack_part);
  }

  /// A panel's rows by a block of columns.
  struct Task {
    const float* tiles;
    int64_t first_row;  // Among those of all batches.
    int64_t rows;
    int64_t column;
    Matrix right;
  };

  void multiply_panels(const Panels& panels) const {
    const int64_t columns = std::min(n_, kBlockColumns);
    const int64_t count = panels.count * column_blocks_;
    const auto task_at = [&](int64_t index) HWY_ATTR {
      if (index == count) return Task{};
      const int64_t panel = panels.first + index / column_blocks_;
      const int64_t batch = panel / panels_in_batch_;
      const int64_t column = index % column_blocks_ * kBlockColumns;
      return Task{.tiles = panels.data + index / column_blocks_ % panels.distinct * panels.stride,
                  .first_row = batch * m_ + panel % panels_in_batch_ * panel_rows_,
                  .rows = rows_of(panel).rows,
                  .column = column,
                  .right = matrix_of(b_, batch).some_columns(column, kBlockColumns)};
    };
    for_each_task_and_next(count, rows_per_task(panel_rows_ * columns * words_ / kLanes),
                           packed_b_ ? 0 : scratch_size_ + Strips::size(blocks_[0].words, columns),
                           [&](int64_t index, int64_t next, float* scratch)
                               HWY_ATTR { multiply_task(task_at(index), task_at(next), scratch); });
  }

  const float* packed_strips(const Task& task, const Block& block) const {
    return reinterpret_cast<const float*>(packed_b_->data()) +
           packed_offset(task.column, task.right.columns, block);
  }

  /// While a block is multiplied, the right operand's next is fetched: in the end, that of `next`.
  void multiply_task(const Task& task, const Task& next, float* scratch) const {
    const int64_t columns = task.right.columns;
    const float* bias = epilogue_.bias.defined() ? epilogue_.bias.data<float>() : nullptr;
    const Destination out = Destination{products_, n_, bias}.from(task.first_row, task.column);

    for (const Block& block : blocks_) {
      const bool is_last = &block == &blocks_.back();
      const Task& then = is_last ? next : task;
      const Block& upcoming = is_last ? blocks_[0] : (&block)[1];
      Strips strips{};
      Lookahead lookahead;
      if (packed_b_) {
        strips = {packed_strips(task, block), block.words, columns, packed_strips(then, upcoming)};
      } else {
        strips = format_.pack_right(task.right.some_rows(block.first, block.length),
                                    scratch + scratch_size_, scratch);
        strips.following = strips.data;
        lookahead = {then.right.some_rows(upcoming.first, upcoming.length),
                     divide_up(task.rows, kTileRows) * divide_up(columns, kTileColumns)};
      }

      const Tiles left{task.tiles + panel_rows_ * block.first_word, task.rows, block.words};
      const bool adds = block.first > 0 || epilogue_.write == Write::kAccumulate;
      for (int64_t row = 0; row < task.rows; row += kBlockRows) {
        const Tiles some = left.some_rows(row, kBlockRows);
        format_.multiply(some, strips, (adds ? out.accumulating() : out).from(row, 0), lookahead);
        if (is_last) activate(task.first_row + row, some.rows, task.column, columns);
      }
    }
  }

  void activate(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
    for (int64_t i = row; epilogue_.activation && i < row + rows; ++i) {
      const int64_t at = i * n_ + column;
      apply_unary(*epilogue_.activation, {{products_ + at}, results_ + at, columns});
    }
  }

  const Tensor& a_;
  const Tensor& b_;
  const Epilogue& epilogue_;
  const Format& format_;
  int64_t m_;
  int64_t n_;
  std::vector<Block> blocks_;
  int64_t words_;  // In a packed line.
  int64_t scratch_size_;
  int64_t batches_;
  int64_t column_blocks_;
  int64_t panel_rows_;
  int64_t panels_in_batch_;
  std::shared_ptr<Storage> packed_b_;
  float* results_;
  float* products_;  // Before the activation.
};

void multiply_tensors(const Tensor& a, const Tensor& b, std::optional<IntegerFormat> rounding,
                      Lifetime lifetime, const Epilogue& epilogue, const Tensor& out) {
  if (epilogue.row_sums.defined()) sum_rows(a, epilogue.row_sums);
  if (out.numel() == 0) return;
  // A long-lived operand is read only once, to pack it: it may lie in a file that later changes.
  if (!rounding && lifetime == Lifetime::kOneCall && !epilogue.bias.defined() &&
      !epilogue.activation && is_thin(a, out)) {
    return multiply_thin(a, b, epilogue.write, out);
  }
  Product(a, b, rounding, lifetime, epilogue, out).run();
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(multiply_tensors);

void CpuBackend::matmul(const Tensor& a, const Tensor& b, Lifetime lifetime,
                        const Epilogue& epilogue, const Tensor& out) const {
  HWY_DYNAMIC_DISPATCH(multiply_tensors)(a, b, std::nullopt, lifetime, epilogue, out);
}

void integer_matmul(const Tensor& a, const Tensor& b, IntegerFormat format, Lifetime lifetime,
                    const Epilogue& epilogue, const Tensor& out) {
  require(format != IntegerFormat::kRotatedInt8 || a.size(-1) <= 1 ||
              (a.stride(-1) == 1 && b.stride(-2) == 1),
          "a rotated product needs factors that are contiguous along the inner axis");
  instruction_set();
  HWY_DYNAMIC_DISPATCH(multiply_tensors)(a, b, format, lifetime, epilogue, out);
}

}  // namespace tapegrad::kernels
#endif
