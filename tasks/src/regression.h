#pragma once

#include "sequence_task.h"
#include "tapegrad/models/reranker.h"

namespace tapegrad::tasks {

/// A score for each text or pair.
class Regression : public SequenceTask {
 public:
  explicit Regression(TaskParts parts);

  Dataset encode(const Examples& examples) const final;
  void begin_training(const Examples& examples, const Dataset& data, int64_t step_rows,
                      const TextTask* teacher, const models::Notify& notify) override;

  std::vector<std::string> metric_names(const Examples& examples) const final;
  Evaluation evaluate(const Examples& examples, const Dataset& data) const final;
  io::Json to_json(const Prediction& prediction) const final;

  /// After the model's activation.
  Tensor scores_of(const Tensor& logits) const;

 protected:
  /// The loss of each logit against its label.
  virtual Variable losses(const Variable& logits, const Tensor& labels) const;
  /// The same, as it is reported.
  virtual Variable validation_losses(const Tensor& logits, const Tensor& labels) const;

  Tensor soft_targets(const SequenceTask& teacher, const Tensor& logits) const override;

  models::ScoreActivation activation_;

 private:
  Variable loss(const Variable& logits, const Dataset& data, Rows rows) const final;
  double probe_penalty() const final { return 1; }
  std::vector<Prediction> interpret(const Tensor& logits) const final;
};

/// Gives the model one output.
void configure_regression(models::ModelFolder& folder, const TaskOptions& options,
                          const Examples& training);

}  // namespace tapegrad::tasks
