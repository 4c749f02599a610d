#pragma once

// What an op needs to put itself on the tape.

#include <algorithm>
#include <initializer_list>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/instrument.h"

namespace tapegrad {

/// A tensor kept for backward. Reading it throws if its storage has been written to since. One
/// that has a recipe is not kept, but computed again when it is first read.
class Saved {
 public:
  Saved() = default;
  explicit Saved(Tensor tensor);

  const Tensor& operator*() const;
  const Tensor* operator->() const { return &**this; }

 private:
  mutable Tensor tensor_;
  mutable uint64_t version_ = 0;
  mutable std::function<Tensor()> rebuild_;
};

/// For an op whose `result` takes one cheap pass over tensors that are kept anyway. Later ops then
/// save `compute` in its place, which must give the same bits. The offer lasts as long as the
/// returned handle, so the op's backward should capture that.
std::shared_ptr<const Storage::Recipe> offer_recipe(const Tensor& result,
                                                    std::function<Tensor()> compute);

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

/// Tells any recompute that is running on this thread what its function depends on.
void note_read(const Tensor& tensor);
void note_reads(std::span<const Variable> inputs);

/// Calls Op::finish with the variables' values.
void report(const Op& op, std::span<const Variable> inputs, std::span<const Variable> outputs);

/// Ends `op`, with `output` as its result. If any input wants a gradient, the tape will call
/// `backward(grad, sinks)` once, with a sink for each input and with recording off. An op that
/// computes anything declares its Op first, so that a profile can time it; a view passes a name.
template <class Backward>
Variable record_op(const Op& op, Tensor output, std::span<const Variable> inputs,
                   Backward&& backward) {
  Variable result(std::move(output));
  note_reads(inputs);
  if (wants_grad(inputs)) {
    Tape::current()->append(
        op.name(), {&result, 1}, inputs,
        [backward = std::forward<Backward>(backward)](
            std::span<const Tensor> grads, GradSinks sinks) { backward(grads[0], sinks); });
  }
  if (op.observed()) report(op, inputs, {&result, 1});
  return result;
}

template <class Backward>
Variable record_op(const Op& op, Tensor output, std::initializer_list<Variable> inputs,
                   Backward&& backward) {
  return record_op(op, std::move(output), std::span(inputs.begin(), inputs.size()),
                   std::forward<Backward>(backward));
}

/// The same for an op with several outputs. Without a `backward` it throws if one would be needed.
std::vector<Variable> record_outputs(const Op& op, const std::vector<Tensor>& outputs,
                                     std::span<const Variable> inputs, Tape::Backward backward);

/// Ends an op whose result has no gradient, such as a comparison.
Variable record_constant(const Op& op, Tensor output, std::initializer_list<Variable> inputs);

/// A buffer for a result with the shape of `grad`: `grad` itself if nothing else can see it.
inline Tensor reuse_or_empty(const Tensor& grad) {
  return is_sole_owner(grad) ? grad : Tensor::empty(grad.shape(), grad.options());
}

/// Whether an op may write its result over an `input` that it took by value: the caller passed a
/// temporary, and neither a view nor a backward has its elements. Save them first, if need be.
/// Move `input` into record_op: a parameter lives to the end of the caller's expression, and would
/// keep the next op from doing the same.
inline bool is_dying(const Variable& input) {
  const Tensor& x = input.value();
  return input.is_only_handle() && x.storage().use_count() == 1 &&
         x.nbytes() == x.storage()->bytes() && !x.is_broadcast();
}

/// A contiguous buffer for a result with the shape of `input`: its own if it is dying.
inline Tensor reuse_or_empty(const Variable& input) {
  return is_dying(input) && input.value().is_contiguous()
             ? input.value()
             : Tensor::empty(input.shape(), input.options());
}

}  // namespace tapegrad
