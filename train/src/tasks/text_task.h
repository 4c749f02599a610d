#pragma once

#include "tapegrad/models/bert_with_head.h"
#include "tapegrad/train/batching.h"
#include "tapegrad/train/evaluation.h"
#include "tapegrad/train/group.h"
#include "tapegrad/train/prediction.h"
#include "tapegrad/train/text_encoder.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

/// What a model should give for one input. A task fills what it needs.
struct Targets {
  std::vector<int64_t> classes;
  /// The tokens that the classes are for, or an answer's two ends.
  std::vector<int64_t> positions;
  std::optional<float> score;
};

/// Examples as a model reads them: an input for each, or for each window over a long one.
struct Dataset {
  std::vector<io::Encoding> inputs;
  std::vector<Targets> targets;

  models::TokenBatch pack(Rows rows) const;
  /// Differs if anything in it does.
  std::string digest() const;
};

/// All that a task is made from. The config has its labels.
struct TaskParts {
  models::BertConfig config;
  models::BertWeights weights;
  models::BertWithHead::Head head;
  TextEncoder encoder;
  TaskOptions options;
  /// The most rows in a batch outside training.
  std::optional<int64_t> batch_size;
  /// It shares the work of evaluating and predicting.
  Group group;
  models::Notify notify;
};

/// A model with the rules of its task: how examples become inputs, a loss, figures and predictions.
class TextTask {
 public:
  virtual ~TextTask() = default;

  virtual models::BertWithHead& model() const = 0;
  const models::BertConfig& config() const { return model().config(); }
  const TextEncoder& encoder() const { return encoder_; }

  /// Throws, with the line, for an example that does not fit the task or the model's labels.
  virtual Dataset encode(const Examples& examples) const = 0;
  /// These two are Task's.
  virtual int64_t count_targets(const Dataset& /*data*/, Rows rows) const {
    return std::ssize(rows);
  }
  virtual Variable summed_loss(const Dataset& data, Rows rows) const = 0;
  /// From now on, each class weighs as much in the loss as any other does in all of `data`.
  virtual void balance_classes(const Dataset& data);

  virtual std::vector<std::string> metric_names() const = 0;
  virtual Evaluation evaluate(const Examples& examples) const = 0;
  virtual std::vector<Prediction> predict(std::span<const Example> examples) const = 0;

  /// Says how many rows there are, what became of the long ones, and how labels are read.
  void describe(const Examples& examples, const Dataset& data, const Callbacks& callbacks) const;

 protected:
  explicit TextTask(const TaskParts& parts);

  /// What a model gives for each input: a row, or up to a row for each token.
  struct Outputs {
    int64_t columns;
    bool are_for_tokens;
    /// As float32 on the CPU. It also gets the position of the batch's first input.
    std::function<Tensor(const models::TokenBatch&, size_t first)> compute;
  };
  /// Hands the outputs for `inputs` to `use`, in order and in parts of a bounded size, so that
  /// memory does not grow with rows times labels. Each rank computes a share of each part, and gets
  /// it all.
  void for_each_part(std::span<const io::Encoding> inputs, const Outputs& outputs,
                     const std::function<void(const Tensor& rows)>& use) const;
  /// The same in one piece, for outputs of a few columns.
  Tensor all_outputs(std::span<const io::Encoding> inputs, const Outputs& outputs) const;

  TextEncoder encoder_;
  TaskOptions options_;

 private:
  std::optional<int64_t> batch_size_;
  Group group_;
};

template <class Model>
class TaskWith : public TextTask {
 public:
  explicit TaskWith(TaskParts parts)
      : TextTask(parts),
        model_(Model::from_weights(parts.config, std::move(parts.weights), parts.head,
                                   parts.notify)) {}

  Model& model() const final { return *model_; }

 private:
  std::unique_ptr<Model> model_;
};

/// Tells `warn` if any of `count` texts were cut. `source` may be empty.
void warn_of_cuts(const models::Notify& warn, std::string_view source, int64_t cut, size_t count,
                  int64_t max_length);

/// A model's output as contiguous float32 on the CPU. Throws if it is not finite.
Tensor on_host(const Variable& x);

/// The best class of each row of logits, and its probability.
struct Choice {
  int64_t id;
  float probability;
};
std::vector<Choice> best_classes(const Tensor& logits);

std::vector<float> cross_entropies(const Tensor& logits, const std::vector<int64_t>& classes);
/// Adds those of all rows to `total` in order, so that batches and parts make no difference.
void add_cross_entropies(const Tensor& logits, std::span<const int64_t> classes, double& total);

/// For cross_entropy: they average 1 over the targets in `data`.
Tensor balancing_weights(const Dataset& data, size_t classes);

/// The text and any pair, for a list of mistakes.
std::string shown_text(const Example& example);

}  // namespace tapegrad::train
