// The walk back along a tape.

#include <unordered_map>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {

/// Takes a tape's nodes, and runs them from the last to the first.
class Tape::Sweep {
 public:
  Sweep(const char* name, Tape& tape, const Variable& output, const Tensor& seed) {
    require<Error>(output.state().tape == tape.id_,
                   "{}: this tape did not record the output: it was computed outside the tape's "
                   "scope, nothing in it requires a gradient, or backward has already run",
                   name);
    require(seed.defined() || output.numel() == 1,
            "{}: an output of {} is not a scalar, so it needs a seed gradient", name,
            output.shape());
    require(!seed.defined() || seed.shape() == output.shape(),
            "{}: the seed is {}, but the output is {}", name, seed.shape(), output.shape());

    // The tape is empty from here on, even if a node throws.
    nodes_ = std::exchange(tape.nodes_, {});
    slots_.resize(std::exchange(tape.slot_count_, 0));
    id_ = std::exchange(tape.id_, new_id());
    seed_ = seed.defined()
                ? kernels::moved(kernels::converted(seed, output.dtype()), output.device())
                : ones(output.shape(), output.options());
    slots_[output.state_->slot].add(seed_);
  }

  /// Gradients are then found for these alone, and kept here.
  void restrict_to(std::span<const Variable> sources) {
    restricted_ = true;
    depends_.resize(slots_.size());
    for (const Variable& source : sources) {
      if (source.is_leaf()) {
        leaf_gradients_[source.identity()];
      } else {
        slot_gradients_[source.state_->slot];
        depends_[source.state_->slot] = true;
      }
    }
    prune(nodes_);
  }

  Tensor gradient_of(const Variable& source) {
    Gradient& found = source.is_leaf() ? leaf_gradients_.at(source.identity())
                                       : slot_gradients_.at(source.state_->slot);
    return found.defined() ? found.materialize() : Tensor();
  }

  void run(const LeafHook& on_complete = {}) {
    const Recording paused(nullptr);
    std::vector<FirstUse> uses = on_complete ? first_uses(nodes_) : std::vector<FirstUse>();
    while (true) {
      for (; !uses.empty() && uses.back().node >= nodes_.size(); uses.pop_back()) {
        on_complete(uses.back().edge.leaf);
      }
      if (nodes_.empty()) return;
      Node node = std::move(nodes_.back());
      nodes_.pop_back();
      if (std::ranges::none_of(outputs_of(node), &Gradient::defined)) continue;
      if (node.replay) {
        std::vector<Node> again = record_again(node, id_);
        if (restricted_) prune(again);
        std::ranges::move(again, std::back_inserter(nodes_));
      } else {
        differentiate(node);
      }
    }
  }

 private:
  std::span<Gradient> outputs_of(const Node& node) {
    return std::span(slots_).subspan(node.first_slot, node.output_count);
  }

  Gradient& target_of(const Edge& edge) {
    if (!edge.leaf.defined()) return slots_[edge.slot];
    return restricted_ ? leaf_gradients_.at(edge.leaf.identity()) : edge.leaf.grad();
  }

  /// Cuts the edges that lead to no source. A node that stands for others lists only their leaves,
  /// so its results count as depending on one until it is recorded again.
  void prune(std::span<Node> nodes) {
    for (Node& node : nodes) {
      bool depends = node.replay != nullptr;
      for (Edge& edge : node.inputs) {
        edge.wanted =
            edge.wanted && (edge.leaf.defined() ? leaf_gradients_.contains(edge.leaf.identity())
                                                : depends_[edge.slot]);
        depends = depends || edge.wanted;
      }
      for (size_t slot = node.first_slot; slot < node.first_slot + node.output_count; ++slot)
        depends_[slot] = depends || slot_gradients_.contains(slot);
    }
  }

  void differentiate(Node& node) {
    const OriginScope origin(node.module, Pass::kBackward);
    const PrecisionScope precision(node.precision);
    const Op op(node.op.c_str());
    std::vector<Tensor> grads;
    for (Gradient& slot : outputs_of(node)) {
      const auto kept = slot_gradients_.find(node.first_slot + grads.size());
      if (kept != slot_gradients_.end()) kept->second = slot;
      grads.push_back(slot.defined() ? slot.dense() : Tensor());
      slot.clear();
    }
    if (std::ranges::none_of(node.inputs, &Edge::wanted)) return;

    std::vector<GradSink> sinks;
    sinks.reserve(node.inputs.size());
    for (const Edge& edge : node.inputs) {
      sinks.push_back(edge.wanted ? GradSink(target_of(edge), edge.shape, edge.options)
                                  : GradSink());
    }
    std::exchange(node.backward, nullptr)(grads, sinks);  // Which frees what it saved.
    for (const Edge& edge : node.inputs) {
      // The caller may change the seed later.
      if (edge.wanted && edge.leaf.defined() &&
          target_of(edge).values().storage() == seed_.storage())
        target_of(edge).materialize();
    }

    if (!op.observed()) return;
    std::vector<Tensor> results;
    for (const Edge& edge : node.inputs) {
      if (edge.wanted) results.push_back(target_of(edge).values());
    }
    op.finish(grads, results);
  }

  uint64_t id_;
  Tensor seed_;
  std::vector<Node> nodes_;
  std::vector<Gradient> slots_;

  bool restricted_ = false;
  std::vector<bool> depends_;  // For each slot: on a source.
  std::unordered_map<const void*, Gradient> leaf_gradients_;
  std::unordered_map<size_t, Gradient> slot_gradients_;
};

void Tape::backward(const Variable& output, const Tensor& seed, const LeafHook& on_complete) {
  Sweep("backward", *this, output, seed).run(on_complete);
}

std::vector<Tensor> Tape::gradient(const Variable& output, std::span<const Variable> sources,
                                   const Tensor& seed) {
  for (const Variable& source : sources) {
    require<Error>(source.requires_grad() && (source.is_leaf() || source.state_->tape == id_),
                   "gradient: this tape did not record a source of {}; compute it inside the "
                   "tape's scope, or have it require a gradient before it is used",
                   source.shape());
  }
  Sweep sweep("gradient", *this, output, seed);
  sweep.restrict_to(sources);
  sweep.run();
  std::vector<Tensor> gradients;
  for (const Variable& source : sources) gradients.push_back(sweep.gradient_of(source));
  return gradients;
}

}  // namespace tapegrad
