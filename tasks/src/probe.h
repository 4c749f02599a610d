#pragma once

#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

/// Starts a sequence classifier's head as a regularized linear model of the frozen encoder's
/// states. From a random head, the first steps would distort the encoder to suit it (Kumar et al.,
/// 2022).
class Probe {
 public:
  /// The summed loss of the inputs `rows`.
  using Loss = std::function<Variable(const Variable& logits, Rows rows)>;

  /// Runs the encoder on `sample`, and sets the head's hidden layer to standardize its states. The
  /// arguments must outlive it.
  Probe(models::EncoderModel& model, const Dataset& data, Rows sample, double penalty, Loss loss);

  /// Its logits are divided by `temperature`.
  void fit_output_layer(double temperature) const;
  /// Cross-validated logits for the first rows of the sample, or all if they are few.
  Tensor held_out_logits() const;

 private:
  void standardize(const Tensor& states) const;
  void set_parameter(const std::string& name, const Variable& value) const;
  /// [outputs, columns of features_]
  Tensor fit(const Tensor& features, Rows rows) const;

  models::EncoderModel& model_;
  Rows sample_;
  double penalty_;
  Loss loss_;
  /// The output layer's input less `mean_`, times `scale_`, and then a 1 for the bias.
  Tensor features_;
  Tensor mean_;
  double scale_;
};

/// The temperature, from 1 up, at which a model that is fine-tuned from a probe will be about as
/// confident of new texts as it is accurate. `classes` start with those of the `held_out_logits`.
double calibrating_temperature(const Tensor& held_out_logits, std::span<const int64_t> classes);

}  // namespace tapegrad::tasks
