#include "distillation.h"

#include <fmt/format.h>

#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::tasks {

Distillation::Distillation(const LossOptions& options, const Choices& losses, bool has_labels)
    : loss_(options.distillation_loss.value_or(std::string(losses[0]))),
      alpha_(options.distillation_alpha.value_or(has_labels ? 0.5 : 1)),
      temperature_(options.distillation_temperature.value_or(2)) {
  require(std::ranges::count(losses, loss_) > 0, "{} is {}, but with this teacher must be {}",
          "distillation_loss"_option, loss_, fmt::join(losses, " or "));
  require(!options.distillation_temperature || loss_ == "kl_div", "{} is for kl_div, not {}",
          "distillation_temperature"_option, loss_);
  require(has_labels || alpha_ == 1, "{} needs training data with labels",
          "distillation_alpha"_option);
}

Variable Distillation::kl_div(const Variable& student, const Variable& teacher) const {
  const Variable target = log_softmax(to(teacher, student.device()) / temperature_);
  const Variable own = log_softmax(cast(student, DType::kFloat32) / temperature_);
  return tapegrad::kl_div(own, target, {.log_target = true, .reduction = Reduction::kSum}) *
         (temperature_ * temperature_);
}

Variable Distillation::mix(const Variable& on_teacher, const Variable& on_labels) const {
  return on_labels.defined() ? alpha_ * on_teacher + (1 - alpha_) * on_labels : alpha_ * on_teacher;
}

}  // namespace tapegrad::tasks
