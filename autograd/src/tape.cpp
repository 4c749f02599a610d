#include "tapegrad/autograd/tape.h"

#include <atomic>

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

thread_local Tape* current_tape = nullptr;

uint64_t new_tape_id() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

void GradSink::add(const Variable& grad) const {
  if (gradient_ == nullptr) return;
  gradient_->add(kernels::converted(kernels::sum_to(grad.value(), shape_), options_.dtype));
}

void GradSink::add_rows(const Tensor& ids, const Tensor& rows) const {
  if (gradient_ != nullptr) gradient_->add_rows(shape_, ids, rows);
}

Tensor GradSink::accumulator() const {
  const auto [tensor, write] = target();
  if (write == kernels::Write::kOverwrite) kernels::backend_of(tensor).fill(0, tensor);
  return tensor;
}

Recording::Recording(Tape* tape) : outer_(std::exchange(current_tape, tape)) {}

Recording::~Recording() { current_tape = outer_; }

Tape::Tape() : id_(new_tape_id()) {}

Tape* Tape::current() { return current_tape; }

void Tape::append(const char* op, std::span<const Variable> outputs,
                  std::span<const Variable> inputs, Backward backward) {
  require<Error>(backward != nullptr,
                 "{} has no backward, but an input requires a gradient; detach() it to stop the "
                 "gradient there",
                 op);
  std::vector<Edge> edges(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Variable& input = inputs[i];
    if (!input.requires_grad()) continue;
    require<Error>(input.is_leaf() || input.state_->tape == id_,
                   "{}: an input was computed on another tape, or before the last backward pass; "
                   "detach() it to use it as a constant",
                   op);
    edges[i] = {.wanted = true,
                .leaf = input.is_leaf() ? input : Variable(),
                .slot = input.state_->slot,
                .shape = input.shape(),
                .options = input.options()};
  }
  nodes_.push_back({std::move(edges), slot_count_, outputs.size(), std::move(backward)});
  for (const Variable& output : outputs) {
    const size_t slot = slot_count_++;
    if (!is_floating(output.dtype())) continue;
    output.state_->requires_grad = true;
    output.state_->tape = id_;
    output.state_->slot = slot;
  }
}

void Tape::backward(const Variable& output, const Tensor& seed) {
  require<Error>(output.state().tape == id_,
                 "backward: this tape did not record the output: it was computed outside the "
                 "tape's scope, nothing in it requires a gradient, or backward has already run");
  require(seed.defined() || output.numel() == 1,
          "backward: an output of {} is not a scalar, so it needs a seed gradient", output.shape());
  require(!seed.defined() || seed.shape() == output.shape(),
          "backward: the seed is {}, but the output is {}", seed.shape(), output.shape());

  // The tape is empty from here on, even if a node throws.
  std::vector<Node> nodes = std::exchange(nodes_, {});
  std::vector<Gradient> slots(std::exchange(slot_count_, 0));
  id_ = new_tape_id();
  slots[output.state_->slot].add(seed.defined() ? kernels::clone(seed, output.dtype())
                                                : ones(output.shape(), output.options()));

  const Recording paused(nullptr);
  std::vector<Tensor> grads;
  std::vector<GradSink> sinks;
  for (; !nodes.empty(); nodes.pop_back()) {  // Popping a node frees what it saved.
    const Node& node = nodes.back();
    grads.clear();
    for (Gradient& slot : std::span(slots).subspan(node.first_slot, node.output_count)) {
      grads.push_back(slot.defined() ? slot.dense() : Tensor());
      slot.clear();
    }
    if (std::ranges::none_of(grads, &Tensor::defined)) continue;

    sinks.clear();
    for (const Edge& edge : node.inputs) {
      Gradient& gradient = edge.leaf.defined() ? edge.leaf.grad() : slots[edge.slot];
      sinks.push_back(edge.wanted ? GradSink(gradient, edge.shape, edge.options) : GradSink());
    }
    node.backward(grads, sinks);
  }
}

}  // namespace tapegrad
