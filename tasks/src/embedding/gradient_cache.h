#pragma once

#include "tapegrad/tasks/step.h"

namespace tapegrad::tasks {

/// A loss that looks at the vectors of all rows of a step at once.
struct LossOnVectors {
  /// Gives the vectors of the rows' texts, row after row.
  std::function<Variable(Rows rows)> embed;
  /// How many a row has.
  std::function<int64_t(int64_t row)> width;
  /// Takes those of Step::rows.
  std::function<Variable(const Variable& vectors)> loss;
};

/// Computes its gradient in the memory of one batch (Gao et al., 2021). A first pass embeds every
/// batch and keeps only the vectors, which the ranks exchange. The loss is differentiated with
/// respect to those. A second pass runs each batch again, with the same dropout, and carries its
/// vectors' gradient back to the weights.
void differentiate_with_cache(const Step& step, const LossOnVectors& objective, int64_t dimension,
                              Device device);

}  // namespace tapegrad::tasks
