#pragma once

#include "tapegrad/autograd/variable.h"
#include "tapegrad/tasks/options.h"

namespace tapegrad::tasks {

/// How a student learns from a teacher's outputs.
class Distillation {
 public:
  /// The first of the `losses` that suit the teacher is the default. Throws if an option would have
  /// no effect.
  Distillation(const LossOptions& options, const Choices& losses, bool has_labels);

  const std::string& loss() const { return loss_; }

  /// KL(teacher || student) of the softened logits, summed over rows. It is scaled by the square of
  /// the temperature, which keeps the size of its gradient (Hinton et al., 2015).
  Variable kl_div(const Variable& student, const Variable& teacher) const;
  /// `on_labels` is undefined if the rows have none.
  Variable mix(const Variable& on_teacher, const Variable& on_labels) const;

 private:
  std::string loss_;
  double alpha_;
  double temperature_;
};

}  // namespace tapegrad::tasks
