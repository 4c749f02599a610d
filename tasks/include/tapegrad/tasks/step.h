#pragma once

// What a task sees of the training loop and of the other processes.

#include <functional>
#include <span>
#include <vector>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/core/error.h"

namespace tapegrad::tasks {

/// Positions in the training set.
using Rows = std::span<const int64_t>;

/// A model's loss, gradient or output has overflowed.
class NotFiniteError : public Error {
 public:
  using Error::Error;
};

/// The processes that share the work; by default, this one alone. See train::Group::ranks.
struct Ranks {
  using Compute = std::function<Tensor()>;

  int rank = 0;
  int size = 1;
  /// Runs `compute`, and returns the results of all ranks. If it throws on one, all throw.
  std::function<std::vector<Tensor>(const Compute&)> gather = [](const Compute& compute) {
    return std::vector{compute()};
  };
  /// Throws unless all ranks pass the same digest. Needed only if there are several.
  std::function<void(const std::string& digest)> require_same_texts;
};

/// One optimizer step.
struct Step {
  /// Those of all ranks.
  Rows rows;
  /// This rank's micro-batches. There may be none.
  std::vector<Rows> batches;
  Ranks ranks;
  /// Records a loss on a tape and adds its gradient to the parameters. Call it once for each batch.
  /// The loss that is logged is the sum over all calls on all ranks.
  std::function<void(const std::function<Variable()>& loss)> backward;

  /// Does that for a loss that adds up over rows. Dividing by the `targets` of the whole step makes
  /// accumulated batches weigh as one large batch would.
  void add_up(int64_t targets, const std::function<Variable(Rows)>& summed_loss) const;
};

}  // namespace tapegrad::tasks
