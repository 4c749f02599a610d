#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "tapegrad/core/error.h"
#include "tapegrad/nn/module.h"

namespace tapegrad::train {

/// Figures by name, such as "accuracy".
using Metrics = std::map<std::string, double>;

/// Values by key. The keys are stored in checkpoints, so renaming one takes a migration.
using Settings = std::map<std::string, std::string>;

/// Positions in the training set.
using Rows = std::span<const int64_t>;

/// What a model computed has overflowed.
class NotFiniteError : public Error {
 public:
  using Error::Error;
};

struct ValidationSet {
  /// Differs if the data does.
  std::string identity;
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
  /// The sum, not the mean, over the rows' targets: the loop divides by the count in a whole step,
  /// so that accumulated batches weigh as one large batch would.
  virtual Variable summed_loss(Rows rows) const = 0;

  virtual std::optional<ValidationSet> validation_set() const { return std::nullopt; }
  /// On the validation set; empty without one. The model is in evaluation mode.
  virtual Metrics validate() const = 0;

  /// What has to be the same for a run to be resumed.
  virtual Settings identity() const = 0;
  /// What was chosen by default, for a resumed run to choose again though the default may change.
  virtual Settings choices() const { return {}; }

  /// Writes the model as a Transformers folder.
  virtual void save(const std::filesystem::path& folder) const = 0;
};

}  // namespace tapegrad::train
