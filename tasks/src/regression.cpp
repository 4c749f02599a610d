#include "regression.h"

#include <cmath>
#include <numeric>

#include "scores.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

/// Pairs with labels of 0 and 1 are judgments of passages.
struct Judgments {
  bool are_given = false;
  /// The rows of each query. Empty unless some query has passages of both kinds.
  std::vector<std::vector<int64_t>> queries;
};

Judgments judgments_in(const Examples& examples, std::span<const double> labels) {
  if (examples.rows.empty() || !examples.rows[0].pair || !are_binary(labels)) return {};
  std::map<std::string_view, std::vector<int64_t>> by_query;
  bool can_be_ranked = false;
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    std::vector<int64_t>& rows = by_query[examples.rows[row].text];
    rows.push_back(row);
    can_be_ranked |= labels[row] != labels[rows[0]];
  }
  Judgments judgments{.are_given = true};
  if (!can_be_ranked) return judgments;
  for (auto& [query, rows] : by_query) judgments.queries.push_back(std::move(rows));
  return judgments;
}

Metrics metrics_of(const Judgments& judgments, std::span<const double> labels,
                   std::span<const double> logits) {
  if (!judgments.are_given) return {};
  RankingMetrics ranking;
  for (std::vector<int64_t> rows : judgments.queries) {
    // A tie counts against the model.
    std::ranges::sort(rows, {}, [&](int64_t row) { return std::pair(-logits[row], labels[row]); });
    std::vector<bool> hits(rows.size());
    std::transform(rows.begin(), rows.end(), hits.begin(),
                   [&](int64_t row) { return labels[row] == 1; });
    ranking.add(hits, std::count(hits.begin(), hits.end(), true));
  }
  Metrics metrics = judgments.queries.empty() ? Metrics() : ranking.means();
  metrics["average_precision"] = average_precision(labels, logits);
  return metrics;
}

}  // namespace

Regression::Regression(TaskParts parts)
    : SequenceTask(std::move(parts)),
      activation_(models::score_activation(config(), model().companions())) {
  require(config().labels.size() == 1, "regression has one output, but the model has {}",
          config().labels.size());
}

Dataset Regression::encode(const Examples& examples) const {
  const std::vector<double> scores = scores_in(examples);
  std::vector<Targets> targets(scores.size());
  for (size_t row = 0; row < scores.size(); ++row) {
    if (!examples.rows[row].label.empty()) targets[row].score = scores[row];
  }
  return inputs_of(examples.rows, std::move(targets));
}

void Regression::begin_training(const Examples& examples, const Dataset& /*data*/,
                                int64_t /*step_rows*/, const TextTask* teacher,
                                const models::Notify& /*notify*/) {
  if (teacher == nullptr) return;
  require(dynamic_cast<const Regression*>(teacher) != nullptr,
          "the teacher must give one score, as a reranker does");
  distillation_.emplace(options_.losses, Choices{"mse"}, examples.has_labels());
}

Tensor Regression::soft_targets(const SequenceTask& teacher, const Tensor& logits) const {
  return dynamic_cast<const Regression&>(teacher).scores_of(logits);
}

Variable Regression::losses(const Variable& logits, const Tensor& labels) const {
  return mse_loss(logits, labels, Reduction::kNone);
}

Variable Regression::validation_losses(const Tensor& logits, const Tensor& labels) const {
  return losses(scores_of(logits), labels);
}

Variable Regression::loss(const Variable& logits, const Dataset& data, Rows rows) const {
  std::vector<float> labels;
  std::vector<float> is_labelled;
  for (const int64_t row : rows) {
    labels.push_back(data.targets[row].score.value_or(0));
    is_labelled.push_back(data.targets[row].score ? 1 : 0);
  }
  const Shape column{std::ssize(rows), 1};
  const Variable each = losses(logits, Tensor::from(labels, column));
  if (!distillation_) return sum(each);
  return distillation_->mix(mse_loss(logits, taught(data, rows), Reduction::kSum),
                            sum(each * to(Tensor::from(is_labelled, column), each.device())));
}

std::vector<std::string> Regression::metric_names(const Examples& examples) const {
  const Judgments judgments = judgments_in(examples, scores_in(examples));
  std::vector<std::string> names{"loss", "pearson", "spearman"};
  if (judgments.are_given) names.emplace_back("average_precision");
  if (!judgments.queries.empty())
    std::ranges::copy(RankingMetrics::names(), std::back_inserter(names));
  return names;
}

Evaluation Regression::evaluate(const Examples& examples, const Dataset& data) const {
  const std::vector<double> expected = scores_in(examples);
  const Tensor logits = all_logits(data);
  const auto predicted = scores_of(logits).to_vector<double>();

  Evaluation result{.rows = std::ssize(expected)};
  keep(logits, Tensor::from(expected), result.outputs);
  for (size_t row = 0; row < expected.size(); ++row) {
    result.scores.emplace_back(expected[row], predicted[row]);
    result.add(examples.rows[row],
               {shown_text(examples.rows[row]), examples.rows[row].label,
                fmt::format("{:.4g}", predicted[row]), std::abs(predicted[row] - expected[row])});
  }
  // Logits keep apart what a sigmoid rounds to 1.
  result.metrics =
      metrics_of(judgments_in(examples, expected), expected, logits.to_vector<double>());
  const Variable each = validation_losses(logits, Tensor::from(expected, logits.shape()));
  result.metrics.insert({{"loss", mean(each).item()},
                         {"pearson", pearson_correlation(expected, predicted)},
                         {"spearman", spearman_correlation(expected, predicted)}});
  return result;
}

std::vector<Prediction> Regression::interpret(const Tensor& logits) const {
  std::vector<Prediction> predictions;
  for (const float score : scores_of(logits).to_vector<float>())
    predictions.push_back({.score = score});
  return predictions;
}

io::Json Regression::to_json(const Prediction& prediction) const {
  return {{"score", prediction.score}};
}

Tensor Regression::scores_of(const Tensor& logits) const {
  return activation_ == models::ScoreActivation::kSigmoid ? sigmoid(logits).value() : logits;
}

void configure_regression(models::ModelFolder& folder, const TaskOptions& options,
                          const Examples& training) {
  record_windows(folder, options, training);
  if (folder.config.labels.empty()) folder.config.labels = {"score"};
  if (folder.config.problem_type == models::kRegression)
    models::declare_raw_scores(folder.config, folder.weights.companions());
}

TaskDefinition regression() {
  return {.name = "regression",
          .make = make_task<Regression>,
          .schema = {.target = data::Target::kScore, .label_columns = {"label", "labels", "score"}},
          .head = models::HeadKind::kSequenceClassification,
          .problem_type = models::kRegression,
          .pipeline_tag = "text-classification",
          .options = {"doc_stride"},
          .configure = configure_regression,
          .takes_teacher = true};
}

}  // namespace tapegrad::tasks
