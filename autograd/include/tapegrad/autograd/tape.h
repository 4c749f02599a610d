#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/precision.h"

namespace tapegrad {

class Tape;

/// Where an op's backward puts the gradient of one input. False if that gradient is not wanted.
class GradSink {
 public:
  GradSink() = default;
  GradSink(Gradient& gradient, const Shape& shape, TensorOptions options)
      : gradient_(&gradient), shape_(shape), options_(options) {}

  explicit operator bool() const { return gradient_ != nullptr; }
  /// The input's shape and dtype.
  const Shape& shape() const { return shape_; }
  DType dtype() const { return options_.dtype; }

  /// Adds `grad`, summed over the axes along which the input was broadcast and in the input's
  /// dtype and device. These two do nothing if the gradient is not wanted.
  void add(const Variable& grad) const;
  void add_rows(const Tensor& ids, const Tensor& rows) const;

  /// For a kernel that can overwrite or accumulate. Fill it before using another sink, which may
  /// lead to the same gradient.
  Gradient::Target target() const { return gradient_->target(shape_, options_); }
  /// For a kernel that can only accumulate, or that reaches only part of the input.
  Tensor accumulator() const;

 private:
  Gradient* gradient_ = nullptr;
  Shape shape_;
  TensorOptions options_;
};

using GradSinks = std::span<const GradSink>;

/// While it lives, this thread's ops record on `tape`, or on none if that is null. Scopes nest.
class Recording {
 public:
  explicit Recording(Tape* tape);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

 private:
  Tape* outer_;
};

/// The ops of a forward pass, in the order they ran. Outside a tape, ops record nothing.
///
///     Tape tape;
///     const Variable loss = tape.record([&] { return mse_loss(model(x), y); });
///     tape.backward(loss);
class Tape {
 public:
  /// Gets the gradient of each output, undefined for an output that the result does not depend on.
  using Backward = std::function<void(std::span<const Tensor> grads, GradSinks inputs)>;

  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// The tape that this thread records on, or null.
  static Tape* current();

  /// Runs `forward` in a Recording of this tape and returns its result.
  template <class Forward>
  decltype(auto) record(Forward&& forward) {
    const Recording recording(this);
    return forward();
  }

  /// Adds the gradient of `output` to the grad() of every leaf that requires one, and empties the
  /// tape. `seed` is the gradient of `output`; it can be left out when that has one element.
  /// `on_complete` gets each leaf once, as soon as no op is left that could add to its gradient.
  using LeafHook = std::function<void(const Variable& leaf)>;
  void backward(const Variable& output, const Tensor& seed = {}, const LeafHook& on_complete = {});

  /// The gradient of `output` with respect to each of `sources`: leaves that require one, or
  /// results of ops on this tape. It is undefined for one that `output` does not depend on. No
  /// grad() is touched, and only the ops between the sources and the output run. It empties the
  /// tape too.
  std::vector<Tensor> gradient(const Variable& output, std::span<const Variable> sources,
                               const Tensor& seed = {});

  /// The number of recorded ops.
  size_t size() const { return nodes_.size(); }

  /// Appends an op whose results are the new constants `outputs`. Ops call it through record_op.
  void append(const char* op, std::span<const Variable> outputs, std::span<const Variable> inputs,
              Backward backward);

  /// For recompute: forgets the ops recorded since `start`. Backward gets them back by calling
  /// `replay`, which records them again and says whether their results were the same.
  struct Mark {
    uint64_t tape;
    size_t node;
    size_t slot;
  };
  Mark mark() const { return {id_, nodes_.size(), slot_count_}; }
  void replace_since(const Mark& start, std::function<bool()> replay);

 private:
  /// An input that requires a gradient is either a leaf or the output at `slot`.
  struct Edge {
    bool wanted = false;
    Variable leaf;
    size_t slot = 0;
    Shape shape;
    TensorOptions options;
  };

  /// It has either a `backward`, or a `replay` and as `inputs` the leaves of the ops it stands for.
  struct Node {
    std::string op;
    std::string module;
    std::vector<Edge> inputs;
    size_t first_slot;
    size_t output_count;
    Backward backward;
    std::function<bool()> replay;
    uint64_t replaced_wiring = 0;
    /// Backward runs in the precision of the forward pass.
    Precision precision = PrecisionScope::current();
  };

  struct FirstUse {
    size_t node;
    Edge edge;
  };

  class Sweep;

  static uint64_t new_id();
  /// The first use of each leaf, in order.
  static std::vector<FirstUse> first_uses(std::span<const Node> nodes);
  /// A digest of where the nodes send their gradients.
  static uint64_t wiring_of(std::span<const Node> nodes);
  static std::vector<Node> record_again(const Node& node, uint64_t id);

  uint64_t id_;
  std::vector<Node> nodes_;
  size_t slot_count_ = 0;
};

}  // namespace tapegrad
