#include "tapegrad/tasks/step.h"

#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::tasks {

void Step::add_up(int64_t targets, const std::function<Variable(Rows)>& summed_loss) const {
  for (const Rows batch : batches) {
    backward([&] { return summed_loss(batch) / std::max<int64_t>(targets, 1); });
  }
}

}  // namespace tapegrad::tasks
