#pragma once

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

enum class Reduction { kNone, kMean, kSum };

struct CrossEntropyOptions {
  /// A weight for each class. A mean divides by the total weight of the targets.
  Tensor weight;
  int64_t ignore_index = -100;
  double label_smoothing = 0;
  Reduction reduction = Reduction::kMean;
};

/// The cross-entropy of `logits` [rows, classes] and class indices [rows]. The mean of no targets
/// is zero, not NaN.
Variable cross_entropy(const Variable& logits, const Tensor& targets,
                       const CrossEntropyOptions& options = {});
/// The same with a probability for each class as the target. A mean divides by the rows.
Variable soft_cross_entropy(const Variable& logits, const Variable& probabilities,
                            const CrossEntropyOptions& options = {});
/// cross_entropy of scores that have been through log_softmax. It has no label smoothing.
Variable nll_loss(const Variable& log_probabilities, const Tensor& targets,
                  const CrossEntropyOptions& options = {});

struct KlDivergenceOptions {
  bool log_target = false;
  Reduction reduction = Reduction::kMean;  ///< A mean is over the elements, not the rows.
};

/// `targets * (log(targets) - log_probabilities)`, which is zero where a target is.
Variable kl_div(const Variable& log_probabilities, const Variable& targets,
                const KlDivergenceOptions& options = {});

struct BinaryCrossEntropyOptions {
  /// Multiplies the loss of positive targets; broadcast, so usually one for each class.
  Tensor pos_weight;
  Reduction reduction = Reduction::kMean;
};

Variable binary_cross_entropy_with_logits(const Variable& logits, const Variable& targets,
                                          const BinaryCrossEntropyOptions& options = {});

/// Takes probabilities, not logits. As in PyTorch, logarithms stop at -100, so that 0 and 1 give
/// finite results.
Variable binary_cross_entropy(const Variable& probabilities, const Variable& targets,
                              Reduction reduction = Reduction::kMean);

Variable mse_loss(const Variable& predictions, const Variable& targets,
                  Reduction reduction = Reduction::kMean);
Variable l1_loss(const Variable& predictions, const Variable& targets,
                 Reduction reduction = Reduction::kMean);

}  // namespace tapegrad
