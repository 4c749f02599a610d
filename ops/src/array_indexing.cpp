#include "tapegrad/ops/array_indexing.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/indexing.h"

namespace tapegrad {
namespace {

/// [rank, count], on the CPU.
Tensor true_coordinates(const Tensor& x) {
  const Tensor mask = kernels::contiguous(kernels::converted(x, DType::kBool)).to(Device());
  const auto count = static_cast<int64_t>(kernels::reduce(kernels::Reduction::kSum, mask).item());
  Tensor coordinates = Tensor::empty({x.rank(), count}, {.dtype = DType::kInt64});
  if (x.rank() == 0) return coordinates;

  // The first row gets the flat positions, with no branch that a random mask would mispredict.
  auto* const flat = coordinates.mutable_data<int64_t>();
  const bool* holds = mask.data<bool>();
  for (int64_t i = 0, found = 0; found < count; found += holds[i++]) flat[found] = i;
  constexpr int64_t kGrain = 4096;
  parallel_for(x.rank() > 1 ? count : 0, kGrain, [&](int64_t begin, int64_t end) {
    for (int axis = x.rank() - 1; axis > 0; --axis) {
      const auto size = static_cast<uint64_t>(x.size(axis));
      int64_t* const places = flat + axis * count;
      for (int64_t i = begin; i < end; ++i) {
        const uint64_t rest = flat[i];
        flat[i] = static_cast<int64_t>(rest / size);
        places[i] = static_cast<int64_t>(rest % size);
      }
    }
  });
  return coordinates;
}

/// A contiguous int64 copy on the CPU, counted from the start.
Tensor from_start(const Tensor& index, int64_t size) {
  require<IndexError>(is_integer(index.dtype()), "a tensor cannot be indexed with {}",
                      index.dtype());
  Tensor positions = kernels::clone(index, DType::kInt64).to(Device());
  for (int64_t& position : std::span(positions.mutable_data<int64_t>(), positions.numel())) {
    require<IndexError>(position >= -size && position < size,
                        "index {} is out of range for size {}", position, size);
    position += size & (position >> 63);
  }
  return positions;
}

/// The elements that some Indices name, in any tensor of one shape.
class Selection {
 public:
  Selection(const Shape& shape, const Indices& indices) {
    int axis = 0;
    for (const Tensor& index : indices) {
      const bool is_mask = index.defined() && index.dtype() == DType::kBool;
      const int end = axis + (is_mask ? index.rank() : 1);
      require<IndexError>(end <= shape.rank(), "too many indices for a tensor of {}", shape);
      if (is_mask) {
        require<IndexError>(index.rank() > 0 && index.shape() == shape.range(axis, end),
                            "a mask of {} does not fit {} at axis {}", index.shape(), shape, axis);
        const Tensor coordinates = true_coordinates(index);
        for (int i = 0; i < index.rank(); ++i) add(axis + i, coordinates.select(0, i));
      } else if (index.defined()) {
        add(axis, from_start(index, shape[axis]));
      }
      axis = end;
    }
    require(!axes_.empty(), "index: needs at least one array");
    place_ = axes_[-1] - axes_[0] < axes_.rank() ? static_cast<int>(axes_[0]) : 0;
    picks_ = merged(shape, index_shape_.numel());
  }

  const Axes& axes() const { return axes_; }
  const Tensor& first_positions() const { return positions_[0]; }
  Shape shape() const { return picks_.replace(place_, index_shape_); }

  Tensor gather(const Tensor& x) const {
    const Tensor picks = Tensor::empty(picks_, x.options());
    const auto [table, index] = flattened(x);
    kernels::backend_of(x).gather(table, place_, index, picks);
    return picks.view(shape());
  }

  void scatter(kernels::Write write, const Tensor& picks, const Tensor& x) const {
    const auto [table, index] = flattened(x);
    kernels::backend_of(x).scatter(write, kernels::view_or_copy(picks, picks_), place_, index,
                                   table);
  }

 private:
  void add(int axis, const Tensor& positions) {
    axes_.push_back(axis);
    positions_.push_back(positions);
    index_shape_ = broadcast_shapes("index", index_shape_, positions.shape());
  }

  /// Sizes or strides, with one entry for all the indexed axes.
  Shape merged(Shape entries, int64_t entry) const {
    for (int i = axes_.rank() - 1; i >= 0; --i)
      entries = entries.without(static_cast<int>(axes_[i]));
    return entries.insert(place_, entry);
  }

  /// A view of `x` in which the indexed axes are one that steps through the storage, and the index
  /// on that axis. The view overlaps itself, but the elements that are named do not.
  std::pair<Tensor, Tensor> flattened(const Tensor& x) const {
    Variable offsets;
    int64_t span = 1;
    for (int i = 0; i < axes_.rank(); ++i) {
      const int axis = static_cast<int>(axes_[i]);
      Variable term = x.stride(axis) == 1 ? positions_[i] : positions_[i] * x.stride(axis);
      offsets = i == 0 ? std::move(term) : std::move(offsets) + std::move(term);
      span += (x.size(axis) - 1) * x.stride(axis);
    }
    return {x.as_strided(merged(x.shape(), x.numel() > 0 ? span : 0), merged(x.strides(), 1),
                         x.offset()),
            kernels::index_along(place_, kernels::contiguous(offsets.value()), picks_)};
  }

  Axes axes_;
  std::vector<Tensor> positions_;  // On each of those.
  Shape index_shape_;
  int place_ = 0;  // Of the index's axes in the result.
  Shape picks_;    // The result's shape, with those as one.
};

}  // namespace

Variable index(const Variable& x, const Indices& indices) {
  Selection selection(x.shape(), indices);
  for (const Tensor& array : indices) note_read(array);
  if (selection.axes().rank() == 1)
    return index_select(x, static_cast<int>(selection.axes()[0]), selection.first_positions());

  const Op op("index");
  const Tensor out = selection.gather(x.value());
  return record_op(op, out, {x},
                   [selection = std::move(selection)](const Tensor& grad, GradSinks inputs) {
                     selection.scatter(kernels::Write::kAccumulate, grad, inputs[0].accumulator());
                   });
}

void index_put(const Tensor& x, const Indices& indices, const Tensor& values) {
  const Op op("index_put");
  kernels::require_writable(x);
  const bool is_ready = values.dtype() == x.dtype() && values.storage() != x.storage();
  const Tensor picks =
      kernels::moved(is_ready ? values : kernels::clone(values, x.dtype()), x.device());
  const WriteScope writing(x);
  if (values.rank() == 0 && indices.size() == 1 && indices[0].dtype() == DType::kBool &&
      indices[0].shape() == x.shape() && x.rank() > 0 && indices[0].storage() != x.storage()) {
    return kernels::backend_of(x).where(kernels::moved(indices[0], x.device()),
                                        picks.broadcast_to(x.shape()), x, x);
  }
  const Selection selection(x.shape(), indices);
  selection.scatter(kernels::Write::kOverwrite, picks.broadcast_to(selection.shape()), x);
}

Variable nonzero(const Variable& x) {
  const Op op("nonzero");
  return record_constant(op, true_coordinates(x.value()).transpose(0, 1).to(x.device()), {x});
}

}  // namespace tapegrad
