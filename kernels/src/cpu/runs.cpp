#include "cpu/runs.h"

#include <utility>

#include "cpu/copy.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels {
namespace {

using Tile = Tiling::Tile;

/// All of a run's buffers fit in the first-level cache together.
constexpr int64_t kBufferBytes = 4096;
struct alignas(64) Buffer {
  std::array<std::byte, kBufferBytes> bytes;
};

/// One operand's way to and from the runs of a task.
class Channel {
 public:
  void open(const RunOperand& operand, const std::byte* bytes, Steps steps) {
    bytes_ = const_cast<std::byte*>(bytes);  // Only the output's are written to.
    stored_ = operand.tensor->dtype();
    seen_ = operand.dtype;
    size_ = size_of(stored_);
    steps_ = steps;
    loaded_.first = -1;
  }

  const void* load(int64_t first, const Tile& tile, Buffer& spare) {
    const bool is_dense = lies_in_order(tile);
    if (is_dense && stored_ == seen_) return at(first);
    // A broadcast operand often has the same elements in one tile after another.
    const std::pair wanted(first, std::pair(tile.rows, tile.columns));
    if (std::exchange(loaded_, wanted) == wanted) return &buffer_;

    const void* dense = at(first);
    if (!is_dense) {
      Buffer* copy = stored_ == seen_ ? &buffer_ : &spare;
      copy_tile(size_, at(first), steps_, copy, {tile.columns, 1}, tile.rows, tile.columns);
      dense = copy;
    }
    if (stored_ != seen_) convert(dense, stored_, &buffer_, seen_, tile.rows * tile.columns);
    return &buffer_;
  }

  /// Where a kernel writes the tile.
  void* room(int64_t first, const Tile& tile) {
    return lies_in_order(tile) && stored_ == seen_ ? static_cast<void*>(at(first)) : &buffer_;
  }

  void store(int64_t first, const Tile& tile, Buffer& spare) {
    const int64_t length = tile.rows * tile.columns;
    if (lies_in_order(tile)) {
      if (stored_ != seen_) convert(&buffer_, seen_, at(first), stored_, length);
      return;
    }
    if (stored_ != seen_) convert(&buffer_, seen_, &spare, stored_, length);
    copy_tile(size_, stored_ == seen_ ? &buffer_ : &spare, {tile.columns, 1}, at(first), steps_,
              tile.rows, tile.columns);
  }

 private:
  std::byte* at(int64_t element) const { return bytes_ + element * size_; }
  bool lies_in_order(const Tile& tile) const {
    return (tile.columns == 1 || steps_.column == 1) &&
           (tile.rows == 1 || steps_.row == tile.columns);
  }

  Buffer buffer_;
  std::byte* bytes_;
  DType stored_;
  DType seen_;
  int64_t size_;
  Steps steps_;
  std::pair<int64_t, std::pair<int64_t, int64_t>> loaded_;  // The buffer's first element and shape.
};

}  // namespace

void for_each_run(std::initializer_list<RunOperand> inputs, RunOperand out,
                  const std::function<void(const Run&)>& kernel) {
  std::array<Tensor, Run::kMaxInputs> converted;
  std::array<RunOperand, Run::kMaxInputs> operands{out, out, out};
  const auto widest_of = [](const RunOperand& x) {
    return std::max(size_of(x.dtype), size_of(x.tensor->dtype()));
  };
  std::array<const Strides*, Tiling::kMaxOperands> strides{&out.tensor->strides()};
  int count = 0;
  int64_t widest = widest_of(out);
  for (RunOperand input : inputs) {
    // A broadcast operand is converted once, and not for each repeat.
    if (const Tensor& x = *input.tensor;
        x.dtype() != input.dtype && x.is_broadcast() && x.numel() > kGrain) {
      input.tensor =
          &(converted[count] = clone(unbroadcast(x), input.dtype).broadcast_to(x.shape()));
    }
    operands[count] = input;
    strides[++count] = &input.tensor->strides();
    widest = std::max(widest, widest_of(input));
  }
  const Tiling tiling(out.tensor->shape(), std::span(strides).first(count + 1),
                      kBufferBytes / widest);
  const std::byte* const out_bytes = out.tensor->mutable_bytes();

  parallel_for(tiling.count(), tiling.grain(), [&](int64_t begin, int64_t end) {
    Buffer spare;
    Channel result;
    std::array<Channel, Run::kMaxInputs> channels;
    result.open(out, out_bytes, tiling.steps(0));
    for (int i = 0; i < count; ++i) {
      channels[i].open(operands[i], operands[i].tensor->bytes(), tiling.steps(i + 1));
    }
    tiling.for_each(begin, end, [&](const Tile& tile) {
      Run run{.output = result.room(tile.first[0], tile), .length = tile.rows * tile.columns};
      for (int i = 0; i < count; ++i)
        run.inputs[i] = channels[i].load(tile.first[i + 1], tile, spare);
      kernel(run);
      result.store(tile.first[0], tile, spare);
    });
  });
}

}  // namespace tapegrad::kernels
