#include <cmath>
#include <numeric>

#include "sequence_task.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/reranker.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

std::vector<double> scores_in(const Examples& examples) {
  std::vector<double> scores;
  scores.reserve(examples.rows.size());
  for (const Example& row : examples.rows) {
    const std::optional<double> score = io::parse_number(row.label);
    require(score && std::isfinite(static_cast<float>(*score)),
            "{}:{}: the score {:?} is not clearly a number; write it like 1234.5", examples.source,
            row.line, row.label);
    scores.push_back(*score);
  }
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
    const std::vector<double> scores = scores_in(examples);
    Dataset data = inputs_of(examples);
    for (size_t row = 0; row < scores.size(); ++row) data.targets[row].score = scores[row];
    return data;
  }

  Variable summed_loss(const Dataset& data, Rows rows) const override {
    std::vector<float> scores;
    for (const int64_t row : rows) scores.push_back(*data.targets[row].score);
    return mse_loss(model()(data.pack(rows)), Tensor::from(scores, {std::ssize(rows), 1}),
                    Reduction::kSum);
  }

  std::vector<std::string> metric_names() const override { return {"loss", "pearson", "spearman"}; }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    const std::vector<double> expected = scores_in(examples);
    const auto predicted = scores_of(all_outputs(data.inputs, row_logits())).to_vector<double>();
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

void configure_regression(models::ModelFolder& folder, const TaskOptions& /*options*/,
                          const Examples& /*training*/) {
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
          .configure = configure_regression};
}

}  // namespace tapegrad::tasks
