#pragma once

#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

/// The base of the tasks that give one result for a whole text or pair.
class SequenceTask : public TextTask {
 public:
  using TextTask::TextTask;

  std::vector<Prediction> predict(std::span<const Example> examples) const final {
    const std::vector<io::Encoding> inputs = preprocessor_.encode(examples);
    std::vector<Prediction> predictions;
    for_each_part(inputs, row_logits(), [&](const Tensor& part) {
      std::ranges::move(interpret(part), std::back_inserter(predictions));
    });
    for (size_t row = 0; row < inputs.size(); ++row)
      predictions[row].truncated = inputs[row].truncated;
    return predictions;
  }

 protected:
  /// A prediction for each row.
  virtual std::vector<Prediction> interpret(const Tensor& logits) const = 0;

  /// The inputs, with empty targets.
  Dataset inputs_of(const Examples& examples) const {
    return {preprocessor_.encode(examples.rows), std::vector<Targets>(examples.rows.size())};
  }

  Outputs row_logits() const {
    return {std::ssize(config().labels), /*are_for_tokens=*/false,
            [this](const models::TokenBatch& batch, size_t /*first*/) {
              return on_host(model()(batch));
            }};
  }
};

}  // namespace tapegrad::tasks
