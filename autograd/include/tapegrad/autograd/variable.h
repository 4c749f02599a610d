#pragma once

#include <memory>
#include <mutex>

#include "tapegrad/autograd/gradient.h"

namespace tapegrad {

/// A tensor that can take part in differentiation. It is a handle: copies are the same variable.
/// A leaf is made by the user and collects a gradient; any other variable is the result of an op.
class Variable {
 public:
  /// An undefined variable, which stands for "none".
  Variable() = default;
  /// A constant.
  Variable(Tensor value);

  /// A leaf that requires a gradient.
  static Variable parameter(Tensor value);

  bool defined() const { return state_ != nullptr; }
  const Tensor& value() const { return state().value; }
  const Shape& shape() const { return value().shape(); }
  int rank() const { return value().rank(); }
  int64_t size(int axis) const { return value().size(axis); }
  int64_t numel() const { return value().numel(); }
  DType dtype() const { return value().dtype(); }
  Device device() const { return value().device(); }
  TensorOptions options() const { return value().options(); }
  double item() const { return value().item(); }

  bool is_leaf() const { return state().tape == 0; }
  bool requires_grad() const { return defined() && state_->requires_grad; }
  /// Freezes or unfreezes a floating-point leaf.
  void set_requires_grad(bool required) const;
  /// Gives a leaf another tensor, and drops its gradient.
  void set_value(Tensor value) const;

  /// What backward passes have added up for a leaf since it was last cleared.
  Gradient& grad() const;

  /// A constant with the same elements.
  Variable detach() const { return value(); }

  /// Equal for copies of one variable, and only for those.
  const void* identity() const { return state_.get(); }
  bool is_only_handle() const { return state_.use_count() == 1; }

 private:
  friend class Tape;

  struct State {
    explicit State(Tensor tensor) : value(std::move(tensor)) {}

    Tensor value;
    std::unique_ptr<Gradient> grad;  // Few variables have one, and it is large.
    std::once_flag has_grad;
    bool requires_grad = false;
    uint64_t tape = 0;  // The tape that recorded it, and its place there.
    size_t slot = 0;
  };

  State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace tapegrad
