#include "regression.h"
#include "scores.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"

namespace tapegrad::tasks {
namespace {

/// A cross-encoder: one logit for a query with a passage. It learns scores as a regression does,
/// and judgments of 0 and 1 by binary cross-entropy.
class Reranking final : public Regression {
 public:
  using Regression::Regression;

  io::CompanionFiles companions() const override {
    io::CompanionFiles files = model().companions();
    models::declare_cross_encoder(files, activation_, preprocessor_.max_length());
    return files;
  }

  void begin_training(const Examples& examples, const Dataset& data, int64_t step_rows,
                      const TextTask* teacher, const models::Notify& notify) override {
    Regression::begin_training(examples, data, step_rows, teacher, notify);
    require(teacher == nullptr || !learns_judgments() ||
                teacher->config().problem_type != models::kRegression,
            "the teacher gives scores, not the logits of binary_cross_entropy; pass {} mse",
            "loss"_option);
    const auto has_first_label = [&](const Targets& row) {
      return row.score == data.targets[0].score;
    };
    require(
        teacher != nullptr || !std::ranges::all_of(data.targets, has_first_label),
        "{}: every row has the label {:?}; a reranker learns from passages that fit their query "
        "and passages that do not",
        examples.source, examples.rows[0].label);
    if (notify && examples.has_labels())
      notify(fmt::format("Loss: {}", learns_judgments() ? "binary_cross_entropy" : "mse"));
  }

 private:
  bool learns_judgments() const { return config().problem_type == models::kMultiLabel; }

  Variable losses(const Variable& logits, const Tensor& labels) const override {
    if (!learns_judgments()) return Regression::losses(logits, labels);
    return binary_cross_entropy_with_logits(logits, labels, {.reduction = Reduction::kNone});
  }

  Variable validation_losses(const Tensor& logits, const Tensor& labels) const override {
    const auto [low, high] = std::ranges::minmax(labels.to_vector<double>());
    return learns_judgments() && low >= 0 && high <= 1
               ? losses(logits, labels)
               : Regression::losses(scores_of(logits), labels);
  }

  Tensor soft_targets(const SequenceTask& teacher, const Tensor& logits) const override {
    return learns_judgments() ? logits : Regression::soft_targets(teacher, logits);
  }
};

void configure_reranking(models::ModelFolder& folder, const TaskOptions& options,
                         const Examples& training) {
  require(training.rows[0].pair.has_value(),
          "{}: a reranker learns from a query, a passage and a label, but there is one text column",
          training.source);
  require_not_entailment(training);
  models::score_activation(folder.config, folder.weights.companions());  // It refuses prompts.
  const std::vector<double> labels = scores_in(training);
  const std::optional<std::string>& loss = options.losses.loss;
  if (loss ? loss == "binary_cross_entropy" : are_binary(labels)) {
    const auto [low, high] = std::ranges::minmax(labels);
    require(low >= 0 && high <= 1, "{}: the labels go from {} to {}, but {} {} needs 0 to 1",
            training.source, low, high, "loss"_option, loss.value_or(""));
    // With this type, Transformers too takes the sigmoid of the one logit.
    folder.config.problem_type = models::kMultiLabel;
  }
  configure_regression(folder, options, training);
}

}  // namespace

TaskDefinition reranking() {
  data::Schema schema{.target = data::Target::kScore,
                      .label_columns = {"label", "labels", "score"},
                      .other_label_columns = {"relevance", "relevant"},
                      .has_queries = true};
  for (const char* first : {"query", "question"}) {
    for (const char* second : {"document", "answer", "response"})
      schema.text_columns.push_back({first, second});
  }
  return {.name = "reranking",
          .make = make_task<Reranking>,
          .schema = schema,
          .head = models::HeadKind::kSequenceClassification,
          .problem_type = models::kRegression,
          .pipeline_tag = "text-ranking",
          .options = {"doc_stride"},
          .configure = configure_reranking,
          .losses = {"binary_cross_entropy", "mse"},
          .takes_teacher = true,
          .library = "sentence-transformers",
          .defaults = {.rate_factor = 0.2, .scores_before = true}};
}

}  // namespace tapegrad::tasks
