#pragma once

#include "distillation.h"
#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

/// The base of the tasks that give one result for a whole text or pair. A long text is truncated;
/// or with a doc_stride, each window over it learns its label, and their logits are combined.
class SequenceTask : public TextTask {
 public:
  using TextTask::TextTask;

  Variable summed_loss(const Dataset& data, Rows rows) const final {
    return loss(model()(data.pack(rows)), data, rows);
  }
  void fit_head(const Dataset& data, Rows sample, const Calibrate& calibrate) const final;

  std::vector<Prediction> predict(std::span<const Example> examples) const final;
  std::vector<Prediction> predict_probabilities(std::span<const Example> examples) const final;
  /// A row for each example.
  Tensor logits(std::span<const Example> examples) const {
    return all_logits(inputs_of(examples, {}));
  }

  Tensor consult(const TextTask& teacher, const Examples& examples, Dataset& data) const final;

 protected:
  /// What a student learns of the teacher's `logits`.
  virtual Tensor soft_targets(const SequenceTask& /*teacher*/, const Tensor& logits) const {
    return logits;
  }
  /// Those of the inputs `rows`.
  static Tensor taught(const Dataset& data, Rows rows);

  /// Summed over the inputs `rows`, whose `logits` these are.
  virtual Variable loss(const Variable& logits, const Dataset& data, Rows rows) const = 0;
  /// The factor on a probe's squared weights, beside that loss.
  virtual double probe_penalty() const = 0;
  /// A prediction for each row.
  virtual std::vector<Prediction> interpret(const Tensor& logits) const = 0;
  /// For a task that has classes.
  virtual Tensor probabilities(const Tensor& /*logits*/) const { return {}; }
  /// One row from those of a text's windows. By default, their mean.
  virtual Variable combine(const Tensor& logits) const;

  /// `targets` has one for each example, or is empty.
  Dataset inputs_of(std::span<const Example> examples, std::vector<Targets> targets) const;
  /// The position of each example's first input, and then the number of inputs.
  static std::vector<int64_t> first_inputs(const Dataset& data);
  /// Passes a row of logits for each example to `use`, in parts.
  void for_each_logits(const Dataset& data, const std::function<void(const Tensor&)>& use) const;
  /// The same in one piece.
  Tensor all_logits(const Dataset& data) const;

  /// Set if training has a teacher.
  std::optional<Distillation> distillation_;

 private:
  std::vector<Prediction> predict(std::span<const Example> examples, bool with_probabilities) const;
};

/// Records a doc_stride, so that the model will read long texts as it did in training.
void record_windows(models::ModelFolder& folder, const TaskOptions& options,
                    const Examples& training);

}  // namespace tapegrad::tasks
