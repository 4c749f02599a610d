#include <fmt/format.h>

#include <numeric>

#include "sequence_task.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

/// Any number of labels for each text or pair: a yes or no for every class.
class MultiLabel final : public SequenceTask {
 public:
  using SequenceTask::SequenceTask;

  Dataset encode(const Examples& examples) const override {
    const std::vector<int64_t> ids = label_ids(examples, model_classes());
    std::vector<Targets> targets(examples.rows.size());
    auto next = ids.begin();
    for (size_t row = 0; row < examples.rows.size(); ++row) {
      std::vector<int64_t>& classes = targets[row].classes;
      classes.assign(next, next + std::ssize(examples.rows[row].all_labels()));
      next += std::ssize(classes);
      std::ranges::sort(classes);
      require(std::ranges::adjacent_find(classes) == classes.end(),
              "{}:{}: a label appears twice; list the labels that apply, not a 0 or 1 for each",
              examples.source, examples.rows[row].line);
    }
    require(examples.rows.size() < 2 || ids.size() < examples.rows.size() * config().labels.size(),
            "{}: every row has every label; list the labels that apply, not a 0 or 1 for each",
            examples.source);
    return inputs_of(examples.rows, std::move(targets));
  }

  /// A class's rows together weigh as much as the rows without it.
  void balance_classes(const Dataset& data) override {
    std::vector<float> weights(config().labels.size());
    for (const Targets& targets : data.targets) {
      for (const int64_t id : targets.classes) ++weights[id];
    }
    const auto rows = static_cast<float>(data.targets.size());
    for (float& count : weights) count = count == 0 || count == rows ? 1 : (rows - count) / count;
    positive_weights_ = Tensor::from(weights);
  }

  /// The loss is a mean over the classes.
  double probe_penalty() const override {
    return 0.05 / static_cast<double>(config().labels.size());
  }

  /// A label applies to a text if it applies to any part.
  Variable combine(const Tensor& logits) const override { return max(logits, {0}); }

  Tensor probabilities(const Tensor& logits) const override { return sigmoid(logits).value(); }

  Variable loss(const Variable& logits, const Dataset& data, Rows rows) const override {
    const Tensor weights =
        positive_weights_.defined() ? positive_weights_.to(logits.device()) : Tensor();
    return binary_cross_entropy_with_logits(logits, indicators(data, rows),
                                            {weights, Reduction::kSum}) /
           logits.size(1);
  }

  std::vector<std::string> metric_names(const Examples& /*examples*/) const override {
    return {"accuracy", "loss", "macro_f1", "micro_f1"};
  }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    const std::vector<std::string>& labels = config().labels;
    Evaluation result{.rows = std::ssize(examples.rows)};
    std::vector<Tally> tallies(labels.size());
    double exact = 0;
    double total_loss = 0;
    const std::vector<int64_t> firsts = first_inputs(data);
    size_t next_row = 0;
    for_each_logits(data, [&](const Tensor& logits) {
      const Rows rows = Rows(firsts).subspan(next_row, logits.size(0));
      const Tensor truth = indicators(data, rows);
      keep(logits, truth, result.outputs);
      const Tensor losses =
          binary_cross_entropy_with_logits(logits, truth, {.reduction = Reduction::kNone}).value();
      total_loss =
          std::accumulate(losses.data<float>(), losses.data<float>() + losses.numel(), total_loss);
      const Tensor scores = probabilities(logits);
      for (size_t i = 0; i < rows.size(); ++i) {
        const auto row_of = [&](const Tensor& x) {
          return std::span(x.data<float>() + i * labels.size(), labels.size());
        };
        const Example& example = examples.rows[next_row++];
        if (compare(example, row_of(truth), row_of(scores), tallies, result)) ++exact;
      }
    });

    Tally all;
    for (size_t id = 0; id < labels.size(); ++id) {
      all += tallies[id];
      result.classes.push_back(tallies[id].metrics(labels[id]));
    }
    result.metrics = {{"accuracy", exact / static_cast<double>(result.rows)},
                      {"loss", total_loss / static_cast<double>(result.rows * labels.size())},
                      {"macro_f1", macro_f1(result.classes)},
                      {"micro_f1", all.metrics().f1}};
    return result;
  }

  std::vector<Prediction> interpret(const Tensor& logits) const override {
    const std::vector<std::string>& labels = config().labels;
    const Tensor scores = probabilities(logits);
    std::vector<Prediction> predictions(logits.size(0));
    for (size_t row = 0; row < predictions.size(); ++row) {
      std::vector<Finding>& findings = predictions[row].findings;
      for (size_t id = 0; id < labels.size(); ++id) {
        const float probability = scores.data<float>()[row * labels.size() + id];
        if (probability > options_.threshold) findings.push_back({labels[id], probability});
      }
      std::ranges::stable_sort(findings, std::greater(), &Finding::score);
    }
    return predictions;
  }

  io::Json to_json(const Prediction& prediction) const override {
    io::Json labels = io::Json::array();
    for (const Finding& one : prediction.findings)
      labels.push_back({{"label", one.label}, {"score", one.score}});
    return {{"labels", labels}};
  }

  Cells to_cells(const Prediction& prediction) const override {
    Cells cells;
    for (const Finding& one : prediction.findings) {
      const char* separator = cells.first.empty() ? "" : "|";
      cells.first += separator + one.label;
      cells.second += separator + to_line(one.score);
    }
    return cells;
  }

 private:
  /// Counts one row in `tallies`, and among the mistakes. Returns whether all its labels are right.
  bool compare(const Example& example, std::span<const float> truth, std::span<const float> scores,
               std::vector<Tally>& tallies, Evaluation& result) const {
    bool is_right = true;
    float confidence = 0;
    for (size_t id = 0; id < truth.size(); ++id) {
      const bool is_expected = truth[id] == 1;
      const bool is_predicted = scores[id] > options_.threshold;
      tallies[id] += {is_expected, is_predicted, is_expected && is_predicted};
      is_right &= is_expected == is_predicted;
      confidence = std::max(confidence, is_expected ? 1 - scores[id] : scores[id]);
    }
    if (!is_right && result.would_keep(confidence)) {
      result.add(example, {shown_text(example), names_of(truth), names_of(scores), confidence});
    }
    return is_right;
  }

  std::string names_of(std::span<const float> scores) const {
    std::vector<std::string_view> names;
    for (size_t id = 0; id < scores.size(); ++id) {
      if (scores[id] == 1 || scores[id] > options_.threshold) names.push_back(config().labels[id]);
    }
    return fmt::to_string(fmt::join(names, ", "));
  }

  /// [rows, labels], with 1 where a label applies.
  Tensor indicators(const Dataset& data, Rows rows) const {
    const int64_t width = std::ssize(config().labels);
    std::vector<float> values(rows.size() * width);
    for (size_t i = 0; i < rows.size(); ++i) {
      for (const int64_t id : data.targets[rows[i]].classes) values[i * width + id] = 1;
    }
    return Tensor::from(values, {std::ssize(rows), width});
  }

  Tensor positive_weights_;
};

}  // namespace

TaskDefinition multi_label() {
  return {.name = "multi_label",
          .make = make_task<MultiLabel>,
          .schema = {data::Target::kClasses},
          .head = models::HeadKind::kSequenceClassification,
          .problem_type = models::kMultiLabel,
          .pipeline_tag = "text-classification",
          .options = {"doc_stride", "threshold"},
          .configure = record_windows};
}

}  // namespace tapegrad::tasks
