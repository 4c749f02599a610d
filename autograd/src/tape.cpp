#include "tapegrad/autograd/tape.h"

#include <atomic>
#include <unordered_set>

#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

thread_local Tape* current_tape = nullptr;

}  // namespace

void GradSink::add(const Variable& grad) const {
  if (gradient_ == nullptr) return;
  if (grad.shape() == shape_ && grad.options() == options_) return gradient_->add(grad.value());
  const Tensor summed = kernels::sum_to(grad.value(), shape_);
  gradient_->add(kernels::moved(kernels::converted(summed, options_.dtype), options_.device));
}

void GradSink::add_rows(const Tensor& ids, const Tensor& rows) const {
  if (gradient_ != nullptr)
    gradient_->add_rows(shape_, ids, kernels::converted(rows, options_.dtype));
}

Tensor GradSink::accumulator() const {
  const auto [tensor, write] = target();
  if (write == kernels::Write::kOverwrite) kernels::backend_of(tensor).fill(0, tensor);
  return tensor;
}

Recording::Recording(Tape* tape) : outer_(std::exchange(current_tape, tape)) {}

Recording::~Recording() { current_tape = outer_; }

Tape::Tape() : id_(new_id()) {}

uint64_t Tape::new_id() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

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
  nodes_.push_back({.op = op,
                    .module = is_observed() ? OriginScope::current().module : "",
                    .inputs = std::move(edges),
                    .first_slot = slot_count_,
                    .output_count = outputs.size(),
                    .backward = std::move(backward)});
  for (const Variable& output : outputs) {
    const size_t slot = slot_count_++;
    if (!is_floating(output.dtype())) continue;
    output.state_->requires_grad = true;
    output.state_->tape = id_;
    output.state_->slot = slot;
  }
}

void Tape::replace_since(const Mark& start, std::function<bool()> replay) {
  require<Error>(start.tape == id_,
                 "recompute: the function must not run backward on its own tape");
  if (nodes_.size() == start.node) return;
  const uint64_t wiring = wiring_of(std::span(nodes_).subspan(start.node));
  std::vector<Edge> leaves;
  for (const FirstUse& use : first_uses(std::span(nodes_).subspan(start.node)))
    leaves.push_back(use.edge);
  nodes_.resize(start.node);
  nodes_.push_back({.module = OriginScope::current().module,
                    .inputs = std::move(leaves),
                    .first_slot = start.slot,
                    .output_count = slot_count_ - start.slot,
                    .replay = std::move(replay),
                    .replaced_wiring = wiring});
}

std::vector<Tape::FirstUse> Tape::first_uses(std::span<const Node> nodes) {
  std::vector<FirstUse> uses;
  std::unordered_set<const void*> seen;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Edge& edge : nodes[i].inputs) {
      if (edge.leaf.defined() && seen.insert(edge.leaf.identity()).second)
        uses.push_back({i, edge});
    }
  }
  return uses;
}

uint64_t Tape::wiring_of(std::span<const Node> nodes) {
  uint64_t digest = 0;
  const auto mix = [&](uint64_t word) { digest = (digest + word + 1) * 0x9E3779B97F4A7C15; };
  for (const Node& node : nodes) {
    mix(node.output_count);
    mix(node.replaced_wiring);
    for (const Edge& edge : node.inputs) {
      mix(edge.wanted ? edge.slot + 1 : 0);
      mix(reinterpret_cast<uintptr_t>(edge.leaf.identity()));
    }
  }
  return digest;
}

/// On a tape that poses as the first at that point, the ops get the same slots and edges again. So
/// backward goes on exactly as if they had never been forgotten.
std::vector<Tape::Node> Tape::record_again(const Node& node, uint64_t id) {
  const OriginScope origin(node.module, Pass::kRecompute);
  const PrecisionScope precision(node.precision);
  Tape again;
  again.id_ = id;
  again.slot_count_ = node.first_slot;
  require<Error>(
      again.record(node.replay) && again.slot_count_ == node.first_slot + node.output_count &&
          wiring_of(again.nodes_) == node.replaced_wiring,
      "recompute: the function is not what it was in the forward pass; until backward, its inputs, "
      "its weights, which of them are frozen and its training mode must not change");
  return std::move(again.nodes_);
}

}  // namespace tapegrad
