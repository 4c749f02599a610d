#include "tapegrad/core/tensor.h"

#include <bit>
#include <bitset>

#include "tapegrad/core/require.h"
#include "tapegrad/core/strided_rows.h"

namespace tapegrad {
namespace {

/// Refuses a shape whose strides or byte count could overflow, so that nothing later has to check.
void require_valid(const Shape& shape) {
  constexpr int64_t kMaxElements = int64_t{1} << 56;
  int64_t span = 1;
  for (const int64_t size : shape) {
    require(size >= 0, "the shape {} has a negative size", shape);
    require(
        !__builtin_mul_overflow(span, std::max<int64_t>(size, 1), &span) && span <= kMaxElements,
        "the shape {} is too large", shape);
  }
}

}  // namespace

Tensor Tensor::empty(const Shape& shape, TensorOptions options) {
  require_valid(shape);
  return on(std::make_shared<Storage>(shape.numel() * size_of(options.dtype), options.device),
            shape, options);
}

Tensor Tensor::on(std::shared_ptr<Storage> storage, const Shape& shape, TensorOptions options) {
  require_valid(shape);
  Tensor tensor;
  tensor.shape_ = shape;
  tensor.strides_ = contiguous_strides(shape);
  tensor.dtype_ = options.dtype;
  tensor.storage_ = std::move(storage);
  require(tensor.nbytes() == tensor.storage_->bytes(), "{} of {} does not fill {} bytes", shape,
          options.dtype, tensor.storage_->bytes());
  return tensor;
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return numel() == 0;
    expected *= shape_[axis];
  }
  return true;
}

bool Tensor::is_broadcast() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] > 1 && strides_[axis] == 0) return true;
  }
  return false;
}

int64_t Tensor::extent() const {
  int64_t elements = 1;
  for (int axis = 0; axis < rank(); ++axis) elements += (shape_[axis] - 1) * strides_[axis];
  return numel() == 0 ? 0 : elements * size_of(dtype_);
}

Tensor Tensor::to(Device target) const {
  if (target == device()) return *this;
  require(defined(), "cannot move an undefined tensor");
  Tensor copy = *this;
  copy.storage_ = std::make_shared<Storage>(*storage_, offset_ * size_of(dtype_), extent(), target);
  copy.offset_ = 0;
  return copy;
}

template <class T>
std::vector<T> Tensor::to_vector() const {
  if (!device().is_cpu()) return to(Device()).to_vector<T>();
  std::vector<T> values;
  values.reserve(numel());
  const StridedRows<1> rows(shape_, {strides_});
  visit_dtype(dtype_, [&]<class Stored>(Stored) {
    const auto* first = data<Stored>();
    if (is_contiguous()) return values.assign(first, first + numel());
    rows.for_each(0, numel(), [&](const auto& offsets, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        values.push_back(static_cast<T>(first[offsets[0] + i * rows.steps()[0]]));
      }
    });
  });
  return values;
}

template std::vector<bool> Tensor::to_vector() const;
template std::vector<int32_t> Tensor::to_vector() const;
template std::vector<int64_t> Tensor::to_vector() const;
template std::vector<float> Tensor::to_vector() const;
template std::vector<double> Tensor::to_vector() const;

double Tensor::item() const {
  require_numel("item", 1);
  return to_vector<double>()[0];
}

Tensor Tensor::as_strided(const Shape& shape, const Strides& strides, int64_t offset) const {
  require(defined(), "cannot make a view of an undefined tensor");
  require_valid(shape);
  Tensor result = *this;
  result.shape_ = shape;
  result.strides_ = strides;
  result.offset_ = shape.numel() == 0 ? 0 : offset;

  const int64_t capacity = storage_->bytes() >> std::countr_zero<uint64_t>(size_of(dtype_));
  bool fits = shape.rank() == strides.rank() && offset >= 0;
  int64_t room = capacity - 1 - offset;
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    int64_t reach = 0;
    fits = strides[axis] >= 0 && !__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) &&
           reach <= room;
    if (fits) room -= reach;
  }
  require<IndexError>(shape.rank() == strides.rank() && (shape.numel() == 0 || (fits && room >= 0)),
                      "a view of {} with strides {} at {} does not fit in {} elements", shape,
                      strides, offset, capacity);
  return result;
}

std::optional<Tensor> Tensor::try_view(const Shape& shape) const {
  require_valid(shape);
  require(shape.numel() == numel(), "reshape: cannot turn {} into {}: {} elements are not {}",
          shape_, shape, numel(), shape.numel());
  if (is_contiguous()) {
    std::optional<Tensor> view = *this;
    view->shape_ = shape;
    view->strides_ = contiguous_strides(shape);
    return view;
  }

  // From the innermost axis out, each new axis takes its elements from a run of old axes that are
  // evenly spaced. `left` is how many the current run still has, at a distance of `step`.
  Strides strides = shape;
  int old = rank();
  int64_t left = 1;
  int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      if (shape_[--old] == 1) continue;
      if (left == 1) step = strides_[old];
      if (strides_[old] != left * step) return std::nullopt;
      left *= shape_[old];
    }
    strides[axis] = step;
    left /= shape[axis];
    step *= shape[axis];
  }
  return as_strided(shape, strides, offset_);
}

Tensor Tensor::view(const Shape& shape) const {
  std::optional<Tensor> result = try_view(shape);
  require(result.has_value(), "view: {} with strides {} cannot be seen as {}; use reshape", shape_,
          strides_, shape);
  return *std::move(result);
}

Tensor Tensor::permute(const Axes& axes) const {
  Tensor result = *this;
  std::bitset<Shape::kMaxRank> seen;
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = normalize_axis("permute", axes[i], rank());
    seen.set(axis);
    result.shape_[i] = shape_[axis];
    result.strides_[i] = strides_[axis];
  }
  require(axes.rank() == rank() && static_cast<int>(seen.count()) == rank(),
          "permute: {} does not name each axis of {} once", axes, shape_);
  return result;
}

Tensor Tensor::transpose(int axis0, int axis1) const {
  const int a = normalize_axis("transpose", axis0, rank());
  const int b = normalize_axis("transpose", axis1, rank());
  Tensor result = *this;
  std::swap(result.shape_[a], result.shape_[b]);
  std::swap(result.strides_[a], result.strides_[b]);
  return result;
}

Tensor Tensor::slice(int axis, int64_t start, int64_t stop, int64_t step) const {
  const int a = normalize_axis("slice", axis, rank());
  require(step > 0, "slice: the step must be positive, got {}", step);
  require<IndexError>(0 <= start && start <= stop && stop <= shape_[a],
                      "slice: {}:{} is out of range for axis {} of {}", start, stop, a, shape_);
  const int64_t length = start == stop ? 0 : (stop - start - 1) / step + 1;
  return as_strided(shape_.with(a, length), strides_.with(a, strides_[a] * (length > 1 ? step : 1)),
                    offset_ + start * strides_[a]);
}

Tensor Tensor::select(int axis, int64_t index) const {
  const int a = normalize_axis("select", axis, rank());
  require<IndexError>(index >= -shape_[a] && index < shape_[a],
                      "select: index {} is out of range for axis {} of {}", index, a, shape_);
  const int64_t position = index < 0 ? index + shape_[a] : index;
  return as_strided(shape_.without(a), strides_.without(a), offset_ + position * strides_[a]);
}

Tensor Tensor::unsqueeze(int axis) const {
  const int a = normalize_axis("unsqueeze", axis, rank() + 1);
  return as_strided(shape_.insert(a, 1), strides_.insert(a, 1), offset_);
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  if (shape == shape_) return *this;
  require(broadcast_shapes("broadcast_to", shape_, shape) == shape,
          "broadcast_to: cannot turn {} into {}", shape_, shape);
  Strides strides = shape;
  for (int axis = -shape.rank(); axis < 0; ++axis) {
    strides[axis] = axis >= -rank() && shape_[axis] != 1 ? strides_[axis] : 0;
  }
  return as_strided(shape, strides, offset_);
}

void Tensor::refuse_access() const {
  fail("a tensor of {} is on {}, but is needed on the CPU; move it with to()", shape_, device());
}

void Tensor::require_dtype(DType expected) const {
  require(defined(), "cannot read an undefined tensor");
  require(dtype_ == expected, "expected a tensor of {}, got {}", expected, dtype_);
}

void Tensor::require_numel(const char* op, int64_t expected) const {
  require(numel() == expected, "{}: the shape {} has {} elements, not {}", op, shape_, numel(),
          expected);
}

}  // namespace tapegrad
