#pragma once

#include <any>

#include "tapegrad/core/random.h"
#include "tapegrad/data/labels.h"
#include "tapegrad/io/json.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/tasks/evaluation.h"
#include "tapegrad/tasks/messages.h"
#include "tapegrad/tasks/options.h"
#include "tapegrad/tasks/prediction.h"
#include "tapegrad/tasks/preprocessor.h"
#include "tapegrad/tasks/step.h"

namespace tapegrad::tasks {

/// What a model should give for one input. A task fills the members that it needs.
struct Targets {
  std::vector<int64_t> classes;
  /// The tokens that the classes are for, an answer's two ends, or the inputs of a row's texts.
  std::vector<int64_t> positions;
  std::optional<float> score;
  /// A teacher's outputs.
  std::vector<float> taught;
};

/// Tokenized examples: an input for each, or for each window over a long one. Training has a row
/// for each of the `targets`.
struct Dataset {
  std::vector<io::Encoding> inputs;
  std::vector<Targets> targets;
  /// How a task that has windows maps them back to the examples. Only evaluation needs it.
  std::any alignment;
  /// Set by a task whose rows share their inputs, which are then the distinct texts.
  std::any relations;

  models::TokenBatch pack(Rows rows) const;
  /// Changes if the inputs or the targets do.
  std::string digest() const;
};

struct TaskSettings {
  TaskOptions options;
  /// The most rows in a batch outside training.
  std::optional<int64_t> batch_size;
  Ranks ranks;
};

struct TaskParts {
  std::unique_ptr<models::EncoderModel> model;
  Preprocessor preprocessor;
  TaskSettings settings;
};

/// Returns the temperature by which to divide a probe's logits. For single labels it is given a
/// function that suggests one, by cross-validation.
using Calibrate = std::function<double(const std::function<double()>& suggest)>;

/// A model with the rules of its task: how examples become inputs, a loss, metrics and predictions.
class TextTask {
 public:
  explicit TextTask(TaskParts parts);
  virtual ~TextTask() = default;

  models::EncoderModel& model() const { return *model_; }
  const models::ModelConfig& config() const { return model_->config(); }
  const Preprocessor& preprocessor() const { return preprocessor_; }
  data::Classes model_classes() const {
    return {config().labels, config().finetuning.labels_from_data};
  }
  /// Those that are saved with the model.
  virtual io::CompanionFiles companions() const { return model_->companions(); }

  /// Throws, with the line, for an example that does not fit the task or the model's labels.
  virtual Dataset encode(const Examples& examples) const = 0;
  /// Reports the number of rows, how many were truncated, and how their labels are read.
  void describe(const Examples& examples, const Dataset& data, const Messages& messages) const;

  /// Settles the loss, and throws if nothing could be learned from `data` in steps of that size, or
  /// from the `teacher`, which may be null.
  virtual void begin_training(const Examples& /*examples*/, const Dataset& /*data*/,
                              int64_t /*step_rows*/, const TextTask* /*teacher*/,
                              const models::Notify& /*notify*/) {}
  /// Runs that teacher once on each example, and adds its outputs to `data`. Also returns them.
  virtual Tensor consult(const TextTask& teacher, const Examples& examples, Dataset& data) const;

  /// See the same four methods of train::Task.
  virtual int64_t count_tokens(const Dataset& data, Rows rows) const;
  virtual int64_t count_targets(const Dataset& /*data*/, Rows rows) const {
    return std::ssize(rows);
  }
  virtual Variable summed_loss(const Dataset& data, Rows rows) const = 0;
  virtual void differentiate(const Dataset& data, const Step& step) const;
  /// Weights the loss from now on so that all classes in `data` count equally.
  virtual void balance_classes(const Dataset& data);
  /// Smooths the targets of the training loss from now on.
  virtual void smooth_labels(double factor);
  /// Fits a new head to the frozen encoder's view of a random `sample`, where the task allows.
  virtual void fit_head(const Dataset& /*data*/, Rows /*sample*/,
                        const Calibrate& /*calibrate*/) const {}
  /// From now on, the training loss multiplies the logits by this.
  virtual void set_temperature(double temperature);

  virtual std::vector<std::string> metric_names(const Examples& examples) const = 0;
  /// From now on, a task that classifies or scores fills in Evaluation::outputs.
  void keep_outputs() { keeps_outputs_ = true; }
  /// `data` is `encode(examples)`.
  virtual Evaluation evaluate(const Examples& examples, const Dataset& data) const = 0;
  virtual std::vector<Prediction> predict(std::span<const Example> examples) const = 0;
  /// The same with Prediction::probabilities. Throws unless the task gives classes to whole texts.
  virtual std::vector<Prediction> predict_probabilities(std::span<const Example> examples) const;
  virtual io::Json to_json(const Prediction& prediction) const = 0;
  /// The cells "prediction" and "score" of a table. By default, its JSON and nothing.
  using Cells = std::pair<std::string, std::string>;
  virtual Cells to_cells(const Prediction& prediction) const;

 protected:
  /// What a model gives for each input: one row, or up to one row for each token.
  struct Outputs {
    int64_t columns;
    bool are_for_tokens;
    /// Returns float32 on the CPU. `first` is the position of the batch's first input.
    std::function<Tensor(const models::TokenBatch&, size_t first)> compute;
  };
  /// Passes the outputs for `inputs` to `use`, in order and in parts of a bounded size, so that
  /// memory does not grow with rows times labels. Each rank computes a share of each part, and
  /// receives all of it.
  void for_each_part(std::span<const io::Encoding> inputs, const Outputs& outputs,
                     const std::function<void(const Tensor& rows)>& use) const;
  /// The same in one piece, for outputs of a few columns.
  Tensor all_outputs(std::span<const io::Encoding> inputs, const Outputs& outputs) const;

  /// Adds a part to `outputs`, if they are kept.
  void keep(const Tensor& logits, const Tensor& labels, Evaluation::Outputs& outputs) const;

  Preprocessor preprocessor_;
  TaskOptions options_;

 private:
  std::unique_ptr<models::EncoderModel> model_;
  std::optional<int64_t> batch_size_;
  Ranks ranks_;
  bool keeps_outputs_ = false;
};

/// A prediction's JSON on one line.
std::string to_line(const io::Json& json);

/// A model's output as contiguous float32 on the CPU. Throws if it is not finite.
Tensor on_host(const Variable& x);

/// The rows of all `parts`, one after the other.
Tensor concat_rows(const std::vector<Tensor>& parts);

/// Random numbers that depend on the seed, the step and the row alone, and so not on the batches.
Philox stream_for_row(const RandomState& state, int64_t row);

/// The best class of each row of logits, and its probability.
struct Choice {
  int64_t id;
  float probability;
};
std::vector<Choice> best_classes(const Tensor& logits);

std::vector<float> cross_entropies(const Tensor& logits, const std::vector<int64_t>& classes);
/// Adds them to `total` row by row, so that the sum does not depend on the batches.
void add_cross_entropies(const Tensor& logits, std::span<const int64_t> classes, double& total);

/// Class weights for cross_entropy. They average 1 over the targets in `data`.
Tensor balancing_weights(const Dataset& data, size_t classes);

/// The text and any pair, for a list of mistakes.
std::string shown_text(const Example& example);

}  // namespace tapegrad::tasks
