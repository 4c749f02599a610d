#include "sequence_task.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

/// One label for each text or pair.
class Classification final : public SequenceTask {
 public:
  using SequenceTask::SequenceTask;

  Dataset encode(const Examples& examples) const override {
    const std::vector<int64_t> ids = ids_of(examples);
    std::vector<Targets> targets(examples.rows.size());
    for (size_t row = 0, next = 0; row < targets.size(); ++row) {
      if (!examples.rows[row].all_labels().empty()) targets[row].classes = {ids[next++]};
    }
    return inputs_of(examples.rows, std::move(targets));
  }

  void begin_training(const Examples& examples, const Dataset& /*data*/, int64_t /*step_rows*/,
                      const TextTask* teacher, const models::Notify& /*notify*/) override {
    if (teacher == nullptr) return;
    require(dynamic_cast<const Classification*>(teacher) != nullptr,
            "the teacher of a classifier must be a classifier with one label for each text");
    distillation_.emplace(options_.losses, Choices{"kl_div"}, examples.has_labels());
  }

  void balance_classes(const Dataset& data) override {
    class_weights_ = balancing_weights(data, config().labels.size());
  }

  void smooth_labels(double factor) override { smoothing_ = factor; }
  void set_temperature(double temperature) override { temperature_ = temperature; }

  double probe_penalty() const override { return 0.05; }

  Variable loss(const Variable& logits, const Dataset& data, Rows rows) const override {
    const CrossEntropyOptions options{
        .weight = class_weights_, .label_smoothing = smoothing_, .reduction = Reduction::kSum};
    std::vector<int64_t> ids;
    for (const int64_t row : rows) {
      const std::vector<int64_t>& classes = data.targets[row].classes;
      ids.push_back(classes.empty() ? options.ignore_index : classes[0]);
    }
    Variable on_labels = cross_entropy(temperature_ == 1 ? logits : logits * temperature_,
                                       Tensor::from(ids), options);
    if (!distillation_) return on_labels;
    return distillation_->mix(distillation_->kl_div(logits, taught(data, rows)), on_labels);
  }

  std::vector<std::string> metric_names(const Examples& /*examples*/) const override {
    std::vector<std::string> names{"accuracy", "loss", "macro_f1", "matthews_correlation"};
    if (config().labels.size() == 2) names.emplace_back("f1");
    return names;
  }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    const std::vector<std::string>& labels = config().labels;
    std::vector<int64_t> expected = first_inputs(data);
    expected.pop_back();
    for (int64_t& entry : expected) entry = data.targets[entry].classes[0];
    std::vector<Choice> choices;
    double total_loss = 0;
    Evaluation result{.rows = std::ssize(expected), .confusion = {.labels = labels}};
    for_each_logits(data, [&](const Tensor& logits) {
      const auto own = std::span(expected).subspan(choices.size(), logits.size(0));
      add_cross_entropies(logits, own, total_loss);
      keep(logits, Tensor::from<int64_t>({own.begin(), own.end()}), result.outputs);
      std::ranges::copy(best_classes(logits), std::back_inserter(choices));
    });

    result.coverage = {{0}, {0.5}, {0.6}, {0.7}, {0.8}, {0.9}, {0.95}, {0.99}};
    std::vector<Tally> tallies(labels.size());
    for (size_t row = 0; row < expected.size(); ++row) {
      const auto [predicted, probability] = choices[row];
      ++result.confusion.counts[{expected[row], predicted}];
      ++tallies[expected[row]].expected;
      ++tallies[predicted].predicted;
      for (auto& [threshold, accepted, right] : result.coverage) {
        if (probability < threshold) break;
        ++accepted;
        if (predicted == expected[row]) ++right;
      }
      if (predicted == expected[row]) {
        ++tallies[predicted].right;
      } else {
        result.add(examples.rows[row], {shown_text(examples.rows[row]), labels[expected[row]],
                                        labels[predicted], probability});
      }
    }

    Tally all;
    for (size_t id = 0; id < labels.size(); ++id) {
      all += tallies[id];
      if (tallies[id].expected + tallies[id].predicted > 0)
        result.classes.push_back(tallies[id].metrics(labels[id]));
    }
    result.metrics = {{"accuracy", all.metrics().recall},
                      {"loss", total_loss / static_cast<double>(result.rows)},
                      {"macro_f1", macro_f1(result.classes)},
                      {"matthews_correlation", matthews_correlation(tallies)}};
    if (labels.size() == 2) result.metrics["f1"] = tallies[1].metrics().f1;
    return result;
  }

  std::vector<Prediction> interpret(const Tensor& logits) const override {
    std::vector<Prediction> predictions;
    for (const auto [id, probability] : best_classes(logits)) {
      predictions.push_back({config().labels[id], probability});
    }
    return predictions;
  }

  io::Json to_json(const Prediction& prediction) const override {
    return {{"label", prediction.label}, {"score", prediction.score}};
  }

  Cells to_cells(const Prediction& prediction) const override {
    return {prediction.label, to_line(prediction.score)};
  }

  Tensor probabilities(const Tensor& logits) const override { return softmax(logits).value(); }

 private:
  std::vector<int64_t> ids_of(const Examples& examples) const {
    for (const Example& row : examples.rows) {
      require(
          row.all_labels().size() == 1 || (row.all_labels().empty() && examples.may_lack_labels),
          "{}:{}: the row must have one label", examples.source, row.line);
    }
    return label_ids(examples, model_classes());
  }

  Tensor class_weights_;
  double smoothing_ = 0;
  double temperature_ = 1;
};

}  // namespace

TaskDefinition classification() {
  return {.name = "classification",
          .make = make_task<Classification>,
          .schema = {data::Target::kClass},
          .head = models::HeadKind::kSequenceClassification,
          .problem_type = models::kSingleLabel,
          .pipeline_tag = "text-classification",
          .options = {"doc_stride"},
          .configure = record_windows,
          .takes_teacher = true};
}

}  // namespace tapegrad::tasks
