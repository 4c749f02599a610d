// The recurrence of an LSTM, with one parallel loop for each time step. A task takes a block of
// units: it multiplies, applies the cell while the sums are in cache, and packs its share of the
// next step's left operand. No sum is divided, so the blocks never touch the arithmetic.

#include "cpu/cpu_backend.h"
#include "cpu/tasks.h"

#define HWY_TARGET_INCLUDE "cpu/lstm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/lstm_cell-inl.h"
#include "cpu/products/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace {

constexpr int64_t kGates = Lstm::kGates;
constexpr int64_t kBlockUnits = 64;

/// Some units of some rows of a time step. It starts at a tile's first row.
struct Block {
  int64_t row;
  int64_t rows;
  int64_t unit;
  int64_t units;

  /// The part that lies in the first `count` rows.
  Block within(int64_t count) const {
    return {row, std::clamp<int64_t>(count - row, 0, rows), unit, units};
  }
};

/// Calls `body(Block)` over [rows, width], in parallel. A thread gets neighbouring blocks, whose
/// weights it can then fetch ahead.
template <class Body>
void for_each_block(int64_t rows, int64_t width, const Body& body) {
  constexpr int64_t kMaxRows = 22 * kTileRows;
  const int64_t threads = num_threads();
  const int64_t columns = divide_up(width, kBlockUnits);
  const int64_t wanted = std::max(divide_up(threads, columns), divide_up(rows, kMaxRows));
  const int64_t panel_rows = round_up(divide_up(rows, wanted), kTileRows);
  const int64_t panels = divide_up(rows, panel_rows);
  const int64_t work = std::min(rows, panel_rows) * kGates * kBlockUnits * width / kLanes;
  const int64_t grain = std::max(divide_up(panels * columns, threads), rows_per_task(work));
  parallel_for(panels * columns, grain, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t unit = task / panels * kBlockUnits;
      body(Block{task % panels * panel_rows, panel_rows, unit, std::min(kBlockUnits, width - unit)}
               .within(rows));
    }
  });
}

/// The gates' square matrices as right operands, in the order in which blocks read them.
class GateWeights {
 public:
  /// `matrices` is [gates, width, width], and each is row-major or column-major.
  GateWeights(const Tensor& matrices, Lifetime lifetime) : width_(matrices.size(1)) {
    const auto pack = [&]() HWY_ATTR { return packed(matrices).storage(); };
    const Storage::CopyKey key{"gates", {matrices.offset(), width_, matrices.stride(1)}};
    storage_ =
        lifetime == Lifetime::kManyCalls ? matrices.storage()->cached_copy(key, pack) : pack();
  }

  Strips of(int64_t gate, const Block& block) const {
    return {reinterpret_cast<const float*>(storage_->data()) + offset(gate, block.unit), width_,
            block.units};
  }

 private:
  int64_t offset(int64_t gate, int64_t unit) const {
    return kGates * Strips::size(width_, unit) +
           gate * Strips::size(width_, std::min(kBlockUnits, width_ - unit));
  }

  Tensor packed(const Tensor& matrices) const {
    Tensor copy = Tensor::empty({kGates, Strips::size(width_, width_)});
    auto* out = copy.mutable_data<float>();
    parallel_for(width_, kBlockUnits, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t gate = 0; gate < kGates; ++gate) {
        const Matrix matrix{matrices.data<float>() + gate * matrices.stride(0), width_, width_,
                            matrices.stride(1), matrices.stride(2)};
        pack_strips(matrix.some_columns(begin, end - begin), out + offset(gate, begin));
      }
    });
    return copy;
  }

  int64_t width_;
  std::shared_ptr<Storage> storage_;
};

/// Packed left operands that each turn hands to the next: `count` matrices of [batch, width]. There
/// are two sets, as some blocks write the next turn's while others still read this turn's.
class Relay {
 public:
  Relay(int64_t count, int64_t batch, int64_t width)
      : count_(count),
        width_(width),
        size_(Tiles::size(batch, width)),
        buffer_(Tensor::empty({2, count, size_})),
        data_(buffer_.mutable_data<float>()) {}

  /// Takes a block of each matrix from `source`, whose rows have them side by side.
  void write(int64_t turn, const Block& block, const float* source) const {
    const Matrix all{source, block.row + block.rows, count_ * width_, count_ * width_};
    for (int64_t row = block.row; row < all.rows; row += kTileRows) {
      for (int64_t i = 0; i < count_; ++i) {
        pack_tiles(all.some_rows(row, kTileRows).some_columns(i * width_ + block.unit, block.units),
                   at(turn, i, row) + block.unit * kTileRows);
      }
    }
  }

  /// The whole of the block's rows.
  Tiles read(int64_t turn, int64_t matrix, const Block& block) const {
    return {at(turn, matrix, block.row), block.rows, width_};
  }

 private:
  float* at(int64_t turn, int64_t matrix, int64_t row) const {
    return data_ + (turn % 2 * count_ + matrix) * size_ + row * width_;
  }

  int64_t count_;
  int64_t width_;
  int64_t size_;
  Tensor buffer_;
  float* data_;
};

Tensor by_gate(const Tensor& weight) {
  return weight.view({kGates, weight.size(1), weight.size(1)});
}

}  // namespace

void run_forward(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                 const LstmCarry& carry, const Tensor& out) {
  const int64_t width = weight.size(1);
  const bool saving = trace.before.cell.defined();
  auto* gates = trace.gates.mutable_data<float>();
  float* old_hidden = saving ? trace.before.hidden.mutable_data<float>() : nullptr;
  float* old_cell = saving ? trace.before.cell.mutable_data<float>() : nullptr;
  auto* hidden = carry.hidden.mutable_data<float>();
  auto* cell = carry.cell.mutable_data<float>();
  auto* results = out.mutable_data<float>();

  const GateWeights weights(by_gate(weight).transpose(1, 2), layer.lifetime);
  const Relay states(1, layer.steps.batch(), width);
  // In reverse, a short sequence may begin at either kind of turn.
  for (const int64_t turn : {0, 1}) states.write(turn, {0, layer.steps.batch(), 0, width}, hidden);

  for (int64_t turn = 0; turn < layer.steps.count(); ++turn) {
    const TimeSteps::Rows rows = layer.rows(turn);
    const Destination sums{gates + rows.first * kGates * width, kGates * width};
    for_each_block(rows.count, width, [&](const Block& block) HWY_ATTR {
      for (int64_t gate = 0; gate < kGates && (turn > 0 || !layer.from_zero); ++gate) {
        multiply(states.read(turn, 0, block), weights.of(gate, block),
                 sums.accumulating().from(block.row, gate * width + block.unit));
      }
      for (int64_t row = block.row; row < block.row + block.rows; ++row) {
        const int64_t state = row * width + block.unit;
        const int64_t token = rows.first * width + state;
        if (saving) {
          std::copy_n(hidden + state, block.units, old_hidden + token);
          std::copy_n(cell + state, block.units, old_cell + token);
        }
        advance({sums.from(row, block.unit).data, width, hidden + state, cell + state, block.units},
                results + token);
      }
      states.write(turn + 1, block, hidden);
    });
  }
}

void run_backward(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                  const Tensor& grad, const LstmCarry& carry) {
  const int64_t width = weight.size(1);
  auto* gates = trace.gates.mutable_data<float>();
  const auto* old_cell = trace.before.cell.data<float>();
  const auto* grads = grad.data<float>();
  auto* hidden = carry.hidden.mutable_data<float>();
  auto* cell = carry.cell.mutable_data<float>();

  const GateWeights weights(by_gate(weight), layer.lifetime);
  const Relay gate_grads(kGates, layer.steps.batch(), width);
  const auto pass_back = [&](int64_t turn, const Block& block) HWY_ATTR {
    const Destination sums = Destination{hidden, width}.from(block.row, block.unit);
    for (int64_t gate = 0; gate < kGates && block.rows > 0; ++gate) {
      multiply(gate_grads.read(turn, gate, block), weights.of(gate, block),
               gate == 0 ? sums : sums.accumulating());
    }
  };

  // A product needs all the units of its step, so it waits for the loop of the step before.
  int64_t waiting = 0;
  for (int64_t turn = layer.steps.count() - 1; turn >= 0; --turn) {
    const TimeSteps::Rows rows = layer.rows(turn);
    const Destination step{gates + rows.first * kGates * width, kGates * width};
    for_each_block(std::max(waiting, rows.count), width, [&](const Block& both) HWY_ATTR {
      pass_back(turn + 1, both.within(waiting));
      const Block block = both.within(rows.count);
      for (int64_t row = block.row; row < block.row + block.rows; ++row) {
        const int64_t state = row * width + block.unit;
        const int64_t token = rows.first * width + state;
        differentiate(
            {step.from(row, block.unit).data, width, hidden + state, cell + state, block.units},
            old_cell + token, grads + token);
      }
      gate_grads.write(turn, block, step.data);
    });
    waiting = rows.count;
  }
  if (!layer.from_zero) {
    for_each_block(waiting, width, [&](const Block& block) HWY_ATTR { pass_back(0, block); });
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(run_forward);
HWY_EXPORT(run_backward);

void CpuBackend::lstm(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                      const LstmCarry& carry, const Tensor& out) const {
  if (out.numel() > 0) HWY_DYNAMIC_DISPATCH(run_forward)(layer, weight, trace, carry, out);
}

void CpuBackend::lstm_backward(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                               const Tensor& grad, const LstmCarry& carry) const {
  if (grad.numel() > 0) HWY_DYNAMIC_DISPATCH(run_backward)(layer, weight, trace, grad, carry);
}

}  // namespace tapegrad::kernels
#endif
