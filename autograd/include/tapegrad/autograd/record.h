#pragma once

// What an op needs to put itself on the tape.

#include <algorithm>
#include <initializer_list>

#include "tapegrad/autograd/tape.h"

namespace tapegrad {

/// A tensor kept for backward. Reading it throws if its storage has been written to since.
class Saved {
 public:
  Saved() = default;
  explicit Saved(Tensor tensor);

  const Tensor& operator*() const;
  const Tensor* operator->() const { return &**this; }

 private:
  Tensor tensor_;
  uint64_t version_ = 0;
};

/// Whether an op running now will be asked for the gradient of `input`.
inline bool wants_grad(const Variable& input) {
  return input.requires_grad() && Tape::current() != nullptr;
}

inline bool wants_grad(std::span<const Variable> inputs) {
  return std::ranges::any_of(inputs, [](const Variable& input) { return wants_grad(input); });
}

inline bool wants_grad(std::initializer_list<Variable> inputs) {
  return wants_grad(std::span(inputs.begin(), inputs.size()));
}

/// Keeps `tensor` only if the gradient of `input` is wanted.
inline Saved save_for(const Variable& input, const Tensor& tensor) {
  return wants_grad(input) ? Saved(tensor) : Saved();
}

/// Makes `output` the result of an op. If any input wants a gradient, the tape will call
/// `backward(grad, sinks)` once, with a sink for each input and with recording off.
template <class Backward>
Variable record_op(const char* op, Tensor output, std::span<const Variable> inputs,
                   Backward&& backward) {
  Variable result(std::move(output));
  if (wants_grad(inputs)) {
    Tape::current()->append(
        op, {&result, 1}, inputs,
        [backward = std::forward<Backward>(backward)](
            std::span<const Tensor> grads, GradSinks sinks) { backward(grads[0], sinks); });
  }
  return result;
}

template <class Backward>
Variable record_op(const char* op, Tensor output, std::initializer_list<Variable> inputs,
                   Backward&& backward) {
  return record_op(op, std::move(output), std::span(inputs.begin(), inputs.size()),
                   std::forward<Backward>(backward));
}

/// The same for an op with several outputs. Without a `backward` it throws if one would be needed.
std::vector<Variable> record_outputs(const char* op, const std::vector<Tensor>& outputs,
                                     std::span<const Variable> inputs, Tape::Backward backward);

/// A buffer for a result with the shape of `grad`: `grad` itself if nothing else can see it.
inline Tensor reuse_or_empty(const Tensor& grad) {
  return is_sole_owner(grad) ? grad : Tensor::empty(grad.shape(), grad.options());
}

}  // namespace tapegrad
