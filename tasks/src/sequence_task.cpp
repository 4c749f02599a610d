#include "sequence_task.h"

#include <numeric>

#include "probe.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "windows.h"

namespace tapegrad::tasks {

Dataset SequenceTask::inputs_of(std::span<const Example> examples,
                                std::vector<Targets> targets) const {
  const auto stride = options_.doc_stride ? options_.doc_stride : config().finetuning.doc_stride;
  if (!stride) return {preprocessor_.encode(examples), std::move(targets)};

  const io::Tokenizer& tokenizer = preprocessor_.tokenizer();
  const std::vector<io::Tokens> texts = preprocessor_.tokenize(examples);
  Dataset data;
  std::vector<int64_t> firsts{0};
  for (size_t row = 0; row < examples.size(); ++row) {
    // The windows slide over the second text of a pair. The first keeps up to half of each.
    const bool is_pair = examples[row].pair.has_value();
    if (is_pair) preprocessor_.require_pairs();
    const std::span<const int32_t> ids = texts[row].ids;
    std::vector<int32_t> lead =
        is_pair ? tokenizer.tokenize(examples[row].text).ids : std::vector<int32_t>();
    const int64_t room = preprocessor_.max_length() - tokenizer.special_count(is_pair);
    const int64_t allowed = std::max(room - std::ssize(ids), room / 2);
    const bool is_cut = std::ssize(lead) > allowed;
    if (is_cut) lead.resize(allowed);

    for (const Window window : slide(std::ssize(ids), room - std::ssize(lead), stride)) {
      const auto part = ids.subspan(window.begin, window.end - window.begin);
      data.inputs.push_back(is_pair ? tokenizer.frame(lead, part) : tokenizer.frame(part));
      data.inputs.back().truncated = is_cut;
      if (!targets.empty()) data.targets.push_back(targets[row]);
    }
    firsts.push_back(std::ssize(data.inputs));
  }
  data.alignment = std::move(firsts);
  return data;
}

std::vector<int64_t> SequenceTask::first_inputs(const Dataset& data) {
  if (data.alignment.has_value()) return std::any_cast<std::vector<int64_t>>(data.alignment);
  std::vector<int64_t> firsts(data.inputs.size() + 1);
  std::iota(firsts.begin(), firsts.end(), 0);
  return firsts;
}

Variable SequenceTask::combine(const Tensor& logits) const { return mean(logits, {0}); }

void SequenceTask::for_each_logits(const Dataset& data,
                                   const std::function<void(const Tensor&)>& use) const {
  const Outputs outputs{std::ssize(config().labels), /*are_for_tokens=*/false,
                        [this](const models::TokenBatch& batch, size_t /*first*/) {
                          return on_host(model()(batch));
                        }};
  if (!data.alignment.has_value()) return for_each_part(data.inputs, outputs, use);

  const std::vector<int64_t> firsts = first_inputs(data);
  auto next = firsts.begin();
  // The windows from `*next` on. A part may end in the middle of a text.
  Tensor waiting = Tensor::empty({0, outputs.columns});
  for_each_part(data.inputs, outputs, [&](const Tensor& part) {
    waiting = concat({waiting, part}).value();
    std::vector<Variable> rows;
    for (; next + 1 != firsts.end() && next[1] - next[0] <= waiting.size(0); ++next) {
      rows.push_back(
          reshape(combine(waiting.slice(0, 0, next[1] - next[0])), {1, outputs.columns}));
      waiting = waiting.slice(0, next[1] - next[0], waiting.size(0));
    }
    if (!rows.empty()) use(concat(rows).value());
  });
}

std::vector<Prediction> SequenceTask::predict(std::span<const Example> examples) const {
  return predict(examples, /*with_probabilities=*/false);
}

std::vector<Prediction> SequenceTask::predict_probabilities(
    std::span<const Example> examples) const {
  const bool has_classes = config().labels.size() > 1;
  return has_classes ? predict(examples, /*with_probabilities=*/true)
                     : TextTask::predict_probabilities(examples);
}

std::vector<Prediction> SequenceTask::predict(std::span<const Example> examples,
                                              bool with_probabilities) const {
  const Dataset data = inputs_of(examples, {});
  const std::vector<int64_t> firsts = first_inputs(data);
  std::vector<Prediction> predictions;
  for_each_logits(data, [&](const Tensor& logits) {
    const Tensor all = with_probabilities ? probabilities(logits) : Tensor();
    for (int64_t row = 0; Prediction & prediction : interpret(logits)) {
      if (with_probabilities) prediction.probabilities = all.select(0, row++).to_vector<float>();
      prediction.truncated = data.inputs[firsts[predictions.size()]].truncated;
      predictions.push_back(std::move(prediction));
    }
  });
  return predictions;
}

Tensor SequenceTask::all_logits(const Dataset& data) const {
  std::vector<Tensor> parts;
  for_each_logits(data, [&](const Tensor& part) { parts.push_back(part); });
  return concat_rows(parts);
}

Tensor SequenceTask::consult(const TextTask& teacher, const Examples& examples,
                             Dataset& data) const {
  const auto& peer = dynamic_cast<const SequenceTask&>(teacher);
  Tensor outputs = soft_targets(peer, peer.logits(examples.rows));
  const std::vector<int64_t> firsts = first_inputs(data);
  for (int64_t row = 0; row < outputs.size(0); ++row) {
    for (int64_t input = firsts[row]; input < firsts[row + 1]; ++input)
      data.targets[input].taught = outputs.select(0, row).to_vector<float>();
  }
  return outputs;
}

Tensor SequenceTask::taught(const Dataset& data, Rows rows) {
  std::vector<float> values;
  for (const int64_t row : rows)
    std::ranges::copy(data.targets[row].taught, std::back_inserter(values));
  return Tensor::from(values, {std::ssize(rows), std::ssize(values) / std::ssize(rows)});
}

void SequenceTask::fit_head(const Dataset& data, Rows sample, const Calibrate& calibrate) const {
  const Probe probe(model(), data, sample, probe_penalty(),
                    [&](const Variable& logits, Rows rows) { return loss(logits, data, rows); });
  std::function<double()> suggest;
  if (config().effective_problem_type() == models::kSingleLabel && !distillation_) {
    suggest = [&] {
      std::vector<int64_t> classes;
      for (const int64_t row : sample) classes.push_back(data.targets[row].classes[0]);
      return calibrating_temperature(probe.held_out_logits(), classes);
    };
  }
  probe.fit_output_layer(calibrate(suggest));
}

void record_windows(models::ModelFolder& folder, const TaskOptions& options,
                    const Examples& /*training*/) {
  if (options.doc_stride) folder.config.finetuning.doc_stride = options.doc_stride;
}

}  // namespace tapegrad::tasks
