#include "tapegrad/tasks/text_task.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "tapegrad/core/require.h"
#include "tapegrad/data/batching.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::tasks {
namespace {

/// FNV-1a. It has to notice an edited file, not withstand an attack. `targets` may be empty.
std::string digest_of(std::span<const io::Encoding> inputs, std::span<const Targets> targets) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](int64_t value) { hash = (hash ^ value) * 0x100000001b3; };
  for (size_t row = 0; row < std::max(inputs.size(), targets.size()); ++row) {
    if (row < targets.size()) {
      std::ranges::for_each(targets[row].classes, mix);
      std::ranges::for_each(targets[row].positions, mix);
      if (targets[row].score) mix(std::bit_cast<int32_t>(*targets[row].score));
    }
    if (row >= inputs.size()) continue;
    mix(std::ssize(inputs[row].ids));
    std::ranges::for_each(inputs[row].ids, mix);
  }
  return fmt::format("{} rows with digest {:016x}",
                     targets.empty() ? inputs.size() : targets.size(), hash);
}

}  // namespace

void Step::add_up(int64_t targets, const std::function<Variable(Rows)>& summed_loss) const {
  for (const Rows batch : batches) {
    backward([&] { return summed_loss(batch) / std::max<int64_t>(targets, 1); });
  }
}

models::TokenBatch Dataset::pack(Rows rows) const {
  std::vector<io::Encoding> chosen;
  chosen.reserve(rows.size());
  for (const int64_t row : rows) chosen.push_back(inputs[row]);
  return models::TokenBatch::pack(chosen);
}

std::string Dataset::digest() const { return digest_of(inputs, targets); }

TextTask::TextTask(TaskParts parts)
    : preprocessor_(std::move(parts.preprocessor)),
      options_(parts.settings.options),
      model_(std::move(parts.model)),
      batch_size_(parts.settings.batch_size),
      ranks_(std::move(parts.settings.ranks)) {}

Tensor TextTask::consult(const TextTask& /*teacher*/, const Examples& /*examples*/,
                         Dataset& /*data*/) const {
  fail("{} is not for this task", "teacher_model_name_or_path"_option);
}

int64_t TextTask::count_tokens(const Dataset& data, Rows rows) const {
  int64_t tokens = 0;
  for (const int64_t row : rows) tokens += std::ssize(data.inputs[row].ids);
  return tokens;
}

void TextTask::differentiate(const Dataset& data, const Step& step) const {
  step.add_up(count_targets(data, step.rows), [&](Rows batch) { return summed_loss(data, batch); });
}

void TextTask::balance_classes(const Dataset& /*data*/) {
  fail("{} is for tasks that have classes", "class_weights"_option);
}

void TextTask::smooth_labels(double factor) {
  require(factor == 0, "{} is for classification and token classification",
          "label_smoothing_factor"_option);
}

void TextTask::set_temperature(double /*temperature*/) {
  fail("{} is for classification", "head_temperature"_option);
}

std::vector<Prediction> TextTask::predict_probabilities(
    std::span<const Example> /*examples*/) const {
  fail("{} and probabilities are for classification and multi-label", "top_k"_option);
}

TextTask::Cells TextTask::to_cells(const Prediction& prediction) const {
  return {to_line(to_json(prediction).front()), ""};
}

void TextTask::describe(const Examples& examples, const Dataset& data,
                        const Messages& messages) const {
  require(!data.inputs.empty(), "{}: there are no rows", examples.source);
  const auto cut = std::ranges::count(data.inputs, true, &io::Encoding::truncated);
  preprocessor_.warn_of_truncation(messages.warn, examples.source, cut, data.inputs.size());
  if (!messages.notify) return;
  std::ranges::for_each(examples.notes, messages.notify);
  const size_t inputs = data.inputs.size();
  messages.notify(fmt::format(
      "{}: {} rows, {} {} tokens", examples.source, examples.rows.size(),
      data.relations.has_value() ? fmt::format("with {} texts, {} of them cut to", inputs, cut)
      : inputs == examples.rows.size() ? fmt::format("{} of them cut to", cut)
                                       : fmt::format("in {} windows of up to", inputs),
      preprocessor_.max_length()));
  if (config().labels.size() < 2 || (examples.may_lack_labels && !examples.has_labels())) return;
  if (const auto named = names_for_placeholders(examples, model_classes())) {
    messages.notify(fmt::format("{}: taking the model's classes LABEL_0, LABEL_1, ... to be {}",
                                examples.source, data::list_labels(named->names)));
  } else if (labels_are_ids(examples, model_classes())) {
    messages.notify(fmt::format("{}: reading labels as positions, from 0, in the model's list ({})",
                                examples.source, data::list_labels(config().labels)));
  }
}

void TextTask::for_each_part(std::span<const io::Encoding> inputs, const Outputs& outputs,
                             const std::function<void(const Tensor&)>& use) const {
  constexpr int64_t kMaxValues = int64_t{1} << 23;
  const int64_t max_rows = std::max<int64_t>(kMaxValues / outputs.columns, 1);
  if (ranks_.size > 1) ranks_.require_same_texts(digest_of(inputs, {}));
  for (const auto part : outputs.are_for_tokens
                             ? data::batches_by_tokens(inputs, {}, max_rows)
                             : data::batches_by_tokens(inputs, max_rows, INT64_MAX)) {
    const std::vector<Tensor> shares = ranks_.gather([&]() -> Tensor {
      std::vector<Variable> own{Tensor::empty({0, outputs.columns})};
      const auto share = data::part_by_tokens(part, ranks_.rank, ranks_.size);
      for (const auto batch : data::batches_by_tokens(share, batch_size_)) {
        own.emplace_back(
            outputs.compute(models::TokenBatch::pack(batch), batch.data() - inputs.data()));
      }
      return concat(own).value();
    });
    use(shares.size() == 1 ? shares[0] : concat_rows(shares));
  }
}

Tensor TextTask::all_outputs(std::span<const io::Encoding> inputs, const Outputs& outputs) const {
  std::vector<Variable> parts{Tensor::empty({0, outputs.columns})};
  for_each_part(inputs, outputs, [&](const Tensor& rows) { parts.emplace_back(rows); });
  return concat(parts).value();
}

void TextTask::keep(const Tensor& logits, const Tensor& labels,
                    Evaluation::Outputs& outputs) const {
  if (!keeps_outputs_) return;
  outputs.logits.push_back(logits);
  outputs.labels.push_back(labels);
}

Tensor on_host(const Variable& x) {
  Tensor host = kernels::contiguous(kernels::converted(x.value(), DType::kFloat32)).to(Device());
  if (!kernels::all_finite(host)) throw NotFiniteError("the model's output is not finite");
  return host;
}

Tensor concat_rows(const std::vector<Tensor>& parts) {
  return concat(std::vector<Variable>(parts.begin(), parts.end())).value();
}

Philox stream_for_row(const RandomState& state, int64_t row) {
  // These subsequences lie between those of dropout and those of the epochs' orders.
  return {state.seed, uint64_t{1} << 62 | uint64_t{state.step} << 32 | row};
}

std::vector<Choice> best_classes(const Tensor& logits) {
  const Tensor probabilities = softmax(logits).value();
  std::vector<Choice> choices;
  for (int64_t row = 0; row < logits.size(0); ++row) {
    const std::span scores(probabilities.data<float>() + row * logits.size(1), logits.size(1));
    const auto best = std::ranges::max_element(scores);
    choices.push_back({best - scores.begin(), *best});
  }
  return choices;
}

std::vector<float> cross_entropies(const Tensor& logits, const std::vector<int64_t>& classes) {
  return cross_entropy(logits, Tensor::from(classes), {.reduction = Reduction::kNone})
      .value()
      .to_vector<float>();
}

void add_cross_entropies(const Tensor& logits, std::span<const int64_t> classes, double& total) {
  for (const float loss : cross_entropies(logits, {classes.begin(), classes.end()})) total += loss;
}

Tensor balancing_weights(const Dataset& data, size_t classes) {
  std::vector<double> counts(classes);
  for (const Targets& targets : data.targets) {
    for (const int64_t id : targets.classes) ++counts[id];
  }
  const double present = static_cast<double>(classes - std::ranges::count(counts, 0));
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  for (double& count : counts) count = count == 0 ? 0 : total / (present * count);
  return Tensor::from(counts);
}

std::string shown_text(const Example& example) {
  return example.pair ? example.text + '\n' + *example.pair : example.text;
}

}  // namespace tapegrad::tasks
