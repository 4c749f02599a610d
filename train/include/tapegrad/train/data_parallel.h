#pragma once

#include <span>
#include <vector>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/train/group.h"

namespace tapegrad::train {

/// Divides items among ranks so that their costs come out about equal, with no more than
/// `max_items` for any. Each share has the positions of its items, in order, and may be empty.
std::vector<std::vector<int64_t>> balanced_shares(std::span<const int64_t> costs, int ranks,
                                                  int64_t max_items);

/// Keeps the ranks' copies of a model the same, by giving them all the sum of their gradients.
///
/// Dense gradients travel in buckets, each as soon as backward has completed it. Sparse ones travel
/// as the rows that any rank has, and stay sparse. A parameter that no rank used has no gradient.
class DataParallel {
 public:
  /// Overwrites the parameters with rank 0's. Backward should complete them roughly from the last
  /// to the first, as it does those of Module::parameters.
  DataParallel(std::vector<Variable> parameters, Group group);

  /// Runs backward, and replaces each gradient with the sum over the ranks of `weight` times
  /// theirs. For accumulation, use the tape's own backward on all batches but the last.
  void backward(Tape& tape, const Variable& loss, double weight = 1);
  /// The same without a backward pass, as on a rank whose share is empty.
  void sum_gradients(double weight = 1);

 private:
  class Round;

  std::vector<Variable> parameters_;
  Group group_;
  /// Only backward shows which gradients are dense, so the buckets are laid out for those that were
  /// the last time. Any others follow afterwards.
  std::vector<size_t> expected_dense_;
};

}  // namespace tapegrad::train
