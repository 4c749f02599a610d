#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tapegrad/core/option.h"
#include "tapegrad/nn/module.h"
#include "tapegrad/tasks/evaluation.h"
#include "tapegrad/tasks/step.h"

namespace tapegrad::train {

using tasks::Metrics;
using tasks::NotFiniteError;
using tasks::Rows;

struct ValidationSet {
  /// Changes if the data does.
  std::string identity;
  /// Empty if they are known only after a validation.
  std::vector<std::string> metric_names;
};

/// A model with its data: all that the training loop knows of either.
class Task {
 public:
  virtual ~Task() = default;

  virtual nn::Module& model() = 0;
  /// The number of training rows.
  virtual int64_t size() const = 0;

  virtual int64_t count_tokens(Rows rows) const = 0;
  virtual int64_t count_targets(Rows rows) const = 0;
  /// The sum, not the mean, over the rows' targets.
  virtual Variable summed_loss(Rows rows) const = 0;
  /// Computes a step's gradient. Override it for a loss that does not add up over micro-batches.
  virtual void differentiate(const tasks::Step& step) const {
    step.add_up(count_targets(step.rows), [this](Rows batch) { return summed_loss(batch); });
  }

  virtual std::optional<ValidationSet> validation_set() const { return std::nullopt; }
  /// On the validation set; empty without one. The model is in evaluation mode.
  virtual Metrics validate() const = 0;

  /// Facts about the model and the data that must not change when a run is resumed.
  virtual Settings identity() const = 0;
  /// The task's own options, which resuming compares like those of TrainingOptions.
  virtual RecordedOptions recorded_options() const { return {}; }
  /// Values that were chosen by default. A resumed run keeps them, even if a default has changed.
  virtual Settings choices() const { return {}; }

  /// Writes the model as a Transformers folder.
  virtual void save(const std::filesystem::path& folder) const = 0;
};

}  // namespace tapegrad::train
