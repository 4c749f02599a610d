#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tapegrad/core/dtype.h"
#include "tapegrad/core/shape.h"
#include "tapegrad/core/storage.h"

namespace tapegrad {

/// A tensor's dtype and device. `Tensor::empty(shape, x.options())` makes one of x's kind.
struct TensorOptions {
  DType dtype = DType::kFloat32;
  Device device;

  TensorOptions with(DType other) const { return {other, device}; }
  TensorOptions with(Device other) const { return {dtype, other}; }

  friend bool operator==(TensorOptions, TensorOptions) = default;
};

/// A strided view of a Storage. Like std::span it is a handle: copies share the elements, and
/// `const` protects the view, not them. It knows nothing of arithmetic or gradients.
class Tensor {
 public:
  /// An undefined tensor, which stands for "none".
  Tensor() = default;

  /// A contiguous tensor whose elements are not initialised.
  static Tensor empty(const Shape& shape, TensorOptions options = {});

  /// A contiguous tensor on all of `storage`.
  static Tensor on(std::shared_ptr<Storage> storage, const Shape& shape,
                   TensorOptions options = {});

  /// A contiguous copy of `values`, of their type.
  template <class T>
  static Tensor from(const std::vector<T>& values, const Shape& shape) {
    Tensor tensor = empty(shape, {.dtype = dtype_of<T>()});
    tensor.require_numel("Tensor::from", std::ssize(values));
    std::copy(values.begin(), values.end(), tensor.mutable_data<T>());
    return tensor;
  }
  template <class T>
  static Tensor from(const std::vector<T>& values) {
    return from(values, {std::ssize(values)});
  }

  bool defined() const { return storage_ != nullptr; }
  DType dtype() const { return dtype_; }
  Device device() const { return defined() ? storage_->device() : Device(); }
  TensorOptions options() const { return {dtype_, device()}; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int rank() const { return shape_.rank(); }
  int64_t size(int axis) const { return shape_[normalize_axis("size", axis, rank())]; }
  int64_t stride(int axis) const { return strides_[normalize_axis("stride", axis, rank())]; }
  int64_t numel() const { return shape_.numel(); }
  int64_t nbytes() const { return numel() * size_of(dtype_); }
  bool is_contiguous() const;
  /// Whether elements share memory, along an axis whose stride is zero.
  bool is_broadcast() const;

  const std::shared_ptr<Storage>& storage() const { return storage_; }
  /// Where the first element lies in the storage, in elements.
  int64_t offset() const { return offset_; }

  /// The bytes from the first element to the end of the last.
  int64_t extent() const;

  /// The first element, of a tensor on the CPU. The mutable forms count as a write to the storage,
  /// whether or not one follows.
  const std::byte* bytes() const {
    if (!device().is_cpu()) refuse_access();
    return storage_->data() + offset_ * size_of(dtype_);
  }
  std::byte* mutable_bytes() const {
    if (!device().is_cpu()) refuse_access();
    return storage_->mutable_data() + offset_ * size_of(dtype_);
  }
  template <class T>
  const T* data() const {
    require_dtype(dtype_of<T>());
    return reinterpret_cast<const T*>(bytes());
  }
  template <class T>
  T* mutable_data() const {
    require_dtype(dtype_of<T>());
    return reinterpret_cast<T*>(mutable_bytes());
  }

  /// The tensor itself if it is on `target`, or else a copy there with the same strides.
  Tensor to(Device target) const;

  /// The elements in row-major order, converted to T. Like item(), it waits for a GPU.
  template <class T>
  std::vector<T> to_vector() const;
  /// The value of a tensor that has one element.
  double item() const;

  // Views. None of them copies.

  Tensor as_strided(const Shape& shape, const Strides& strides, int64_t offset) const;
  /// Throws if the strides do not allow `shape`.
  Tensor view(const Shape& shape) const;
  std::optional<Tensor> try_view(const Shape& shape) const;
  Tensor permute(const Axes& axes) const;
  Tensor transpose(int axis0, int axis1) const;
  /// Positions `start`, `start + step`, ... below `stop`, with 0 <= start <= stop <= size(axis).
  Tensor slice(int axis, int64_t start, int64_t stop, int64_t step = 1) const;
  /// One position of `axis`, which is dropped.
  Tensor select(int axis, int64_t index) const;
  Tensor unsqueeze(int axis) const;
  Tensor broadcast_to(const Shape& shape) const;

 private:
  [[noreturn]] void refuse_access() const;
  void require_dtype(DType expected) const;
  void require_numel(const char* op, int64_t expected) const;

  std::shared_ptr<Storage> storage_;
  Shape shape_;
  Strides strides_;
  int64_t offset_ = 0;
  DType dtype_ = DType::kFloat32;
};

/// A scope around a write to a tensor that other threads may be reading, as they do a model's
/// weights. What they compute meanwhile is unspecified, but no copy of the half-written elements
/// outlives it.
class WriteScope {
 public:
  explicit WriteScope(const Tensor& target) : storage_(*target.storage()) {}
  ~WriteScope() { storage_.count_write(); }
  WriteScope(const WriteScope&) = delete;
  WriteScope& operator=(const WriteScope&) = delete;

 private:
  Storage& storage_;
};

/// Tensors by name: what files hold, and what modules and optimizers save.
using NamedTensors = std::map<std::string, Tensor>;

}  // namespace tapegrad
