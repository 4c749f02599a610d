#include <cmath>
#include <numeric>

#include "sequence_task.h"
#include "tapegrad/io/bad_rows.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/reranker.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

/// Beside 12,5 the point in 1.200 may group thousands.
void require_one_decimal_mark(const Examples& examples) {
  const auto first_with = [&](char mark) {
    return std::ranges::find_if(examples.rows, [&](const Example& row) {
      return row.label.find(mark) != std::string::npos;
    });
  };
  const auto point = first_with('.');
  const auto comma = first_with(',');
  if (point == examples.rows.end() || comma == examples.rows.end()) return;
  fail(
      "{}: the scores mix decimal marks, as in {:?} on line {} and {:?} on line {}; write them all "
      "like 1234.5",
      examples.source, point->label, point->line, comma->label, comma->line);
}

std::vector<double> scores_in(const Examples& examples) {
  std::vector<double> scores;
  scores.reserve(examples.rows.size());
  io::BadRows bad(examples.source);
  for (const Example& row : examples.rows) {
    const std::optional<double> score = io::parse_number(row.label);
    scores.push_back(score.value_or(0));
    if (score && std::isfinite(static_cast<float>(*score))) continue;
    bad.add(row.line, [&] {
      return fmt::format(
          "the score {:?} is not clearly a number; write it like 1234.5, or leave such rows out "
          "with {}",
          row.label, "ignore_labels"_option);
    });
  }
  bad.throw_if_any();
  require_one_decimal_mark(examples);
  if (scores.size() > 2) {
    const Example& last = examples.rows.back();
    const std::string text = io::fold_case(io::trim(last.text));
    const double above = std::accumulate(scores.begin(), scores.end() - 1, 0.0);
    const bool is_total =
        (text.empty() || text == "sum" || text.find("total") != std::string::npos) && above != 0 &&
        std::abs(scores.back() / above - 1) < 1e-3;
    require(!is_total, "{}:{}: this row looks like the total of those above; delete it",
            examples.source, last.line);
  }
  return scores;
}

/// A score for each text or pair.
class Regression final : public SequenceTask {
 public:
  explicit Regression(TaskParts parts)
      : SequenceTask(std::move(parts)),
        activation_(models::score_activation(config(), model().companions())) {
    require(config().labels.size() == 1, "regression has one output, but the model has {}",
            config().labels.size());
  }

  Dataset encode(const Examples& examples) const override {
    std::vector<Targets> targets;
    targets.reserve(examples.rows.size());
    for (const double score : scores_in(examples)) targets.push_back({.score = score});
    return inputs_of(examples.rows, std::move(targets));
  }

  double probe_penalty() const override { return 1; }

  Variable loss(const Variable& logits, const Dataset& data, Rows rows) const override {
    std::vector<float> scores;
    for (const int64_t row : rows) scores.push_back(*data.targets[row].score);
    return mse_loss(logits, Tensor::from(scores, {std::ssize(rows), 1}), Reduction::kSum);
  }

  std::vector<std::string> metric_names() const override { return {"loss", "pearson", "spearman"}; }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    const std::vector<double> expected = scores_in(examples);
    std::vector<double> predicted;
    for_each_logits(data, [&](const Tensor& logits) {
      std::ranges::copy(scores_of(logits).to_vector<double>(), std::back_inserter(predicted));
    });
    Evaluation result{.rows = std::ssize(expected)};
    double squares = 0;
    for (size_t row = 0; row < expected.size(); ++row) {
      const double error = std::abs(predicted[row] - expected[row]);
      squares += error * error;
      result.scores.emplace_back(expected[row], predicted[row]);
      result.add(examples.rows[row], {shown_text(examples.rows[row]), examples.rows[row].label,
                                      fmt::format("{:.4g}", predicted[row]), error});
    }
    result.metrics = {{"loss", squares / static_cast<double>(result.rows)},
                      {"pearson", pearson_correlation(expected, predicted)},
                      {"spearman", spearman_correlation(expected, predicted)}};
    return result;
  }

  std::vector<Prediction> interpret(const Tensor& logits) const override {
    std::vector<Prediction> predictions;
    for (const float score : scores_of(logits).to_vector<float>()) {
      predictions.push_back({.score = score});
    }
    return predictions;
  }

  io::Json to_json(const Prediction& prediction) const override {
    return {{"score", prediction.score}};
  }

 private:
  Tensor scores_of(const Tensor& logits) const {
    return activation_ == models::ScoreActivation::kSigmoid ? sigmoid(logits).value() : logits;
  }

  models::ScoreActivation activation_;
};

void configure_regression(models::ModelFolder& folder, const TaskOptions& options,
                          const Examples& training) {
  record_windows(folder, options, training);
  if (folder.config.labels.empty()) folder.config.labels = {"score"};
  models::declare_raw_scores(folder.config, folder.weights.companions());
}

}  // namespace

TaskDefinition regression() {
  return {.name = "regression",
          .make = make_task<Regression>,
          .schema = {.target = data::Target::kScore, .label_columns = {"label", "labels", "score"}},
          .head = models::HeadKind::kSequenceClassification,
          .problem_type = models::kRegression,
          .pipeline_tag = "text-classification",
          .options = {"doc_stride"},
          .configure = configure_regression};
}

}  // namespace tapegrad::tasks
