#include "task_loading.h"

#include <algorithm>

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tapegrad/train/labels.h"
#include "tasks/catalogue.h"

namespace tapegrad::train {
namespace {

using Labels = std::vector<std::string>;

/// A saved head can go on learning only from its own labels. Anything else is a typing mistake or a
/// new task, and only the user knows which.
void require_same_task(const Examples& training, const Labels& in_data, const Labels& named,
                       const models::BertConfig& config) try {
  require(named.empty() || named == config.labels, "label_names differs from the model's ({})",
          list_labels(config.labels));
  label_ids(training, config);
  require(
      !named.empty() || !labels_are_ids(training, config) || in_data.size() == config.labels.size(),
      "{}: it has {} numbered labels, but the model has {} ({})", training.source, in_data.size(),
      config.labels.size(), list_labels(config.labels));
} catch (const ValueError& error) {
  fail("{}; to train a new head for these labels, pass --ignore_mismatched_sizes", error.what());
}

void choose_classes(const Examples& training, const Labels& in_data, const Labels& named,
                    const std::optional<SavedHead>& saved, models::BertConfig& config) {
  if (saved) {
    config.labels = saved->labels;
    return require_same_task(training, in_data, named, config);
  }
  config.labels = named.empty() ? in_data : named;
  config.labels_from_data = named.empty();
  const Examples names{.source = "label_names", .rows = {{.line = 1, .labels = named}}};
  require(distinct_labels(names).size() == named.size(), "label_names has a name twice");
  require(config.labels.size() >= 2,
          "{}: a classifier needs at least two labels, but there is only {}", training.source,
          list_labels(config.labels));
}

/// With ignore_mismatched_sizes, a head stays if the labels that a new one would get are its own.
/// Numbers stand for its labels if they are the positions of all of them.
bool fits(const SavedHead& saved, const Examples& training, const Labels& in_data,
          const Labels& named, models::BertConfig config) {
  if (!definition_of(saved.task).has_classes) return true;
  if (!named.empty()) return named == saved.labels;
  if (in_data.size() != saved.labels.size()) return false;
  config.labels = saved.labels;
  try {
    label_ids(training, config);
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

std::optional<int64_t> number_in(const Settings& choices, const std::string& key) {
  const auto number = choices.contains(key) ? io::parse_number(choices.at(key)) : std::nullopt;
  if (!number || *number < 0 || *number > INT32_MAX) return std::nullopt;
  return static_cast<int64_t>(*number);
}

}  // namespace

LoadedTask load_task(TaskKind kind, const FinetuneOptions& options, const Examples& training,
                     const Settings& earlier, const Callbacks& callbacks) {
  const TaskDefinition& definition = definition_of(kind);
  require(definition.has_classes || options.label_names.empty(),
          "label_names is for tasks that have classes");
  const Labels in_data = definition.has_classes ? distinct_labels(training) : Labels();
  const std::filesystem::path folder =
      models::resolve_bert(options.model_name_or_path, {.revision = options.model_revision,
                                                        .progress = callbacks.on_download,
                                                        .notify = callbacks.notify});
  models::BertConfig config = models::BertConfig::load(folder);
  models::BertWeights weights(folder);
  std::optional<SavedHead> saved = saved_head(config, weights);
  if (saved && saved->task != kind) saved.reset();
  if (saved && options.ignore_mismatched_sizes) {
    const bool stays = earlier.contains("head")
                           ? earlier.at("head") == "saved"
                           : fits(*saved, training, in_data, options.label_names, config);
    if (!stays) saved.reset();
  }

  config.problem_type = definition.problem_type;
  if (definition.has_classes) {
    choose_classes(training, in_data, options.label_names, saved, config);
    if (callbacks.notify) callbacks.notify("Labels: " + list_labels(config.labels));
  } else {
    config.labels = saved ? saved->labels : Labels{"score"};
  }
  const bool is_questions = kind == TaskKind::kQuestionAnswering;
  config.may_have_no_answer =
      is_questions &&
      (config.may_have_no_answer || options.task_options.handle_impossible_answer == true ||
       std::ranges::any_of(training.rows, [](auto& row) { return row.spans.empty(); }));
  if (is_questions && !saved) config.max_seq_length.reset();
  const TextEncoder encoder(
      folder, config,
      options.max_seq_length ? options.max_seq_length : number_in(earlier, "max_seq_length"),
      number_in(earlier, "usual_length").value_or(definition.usual_length));
  config.max_seq_length = encoder.max_length();
  config.tokenizer_was_checked |= config.text_columns.empty();
  config.text_columns = training.text_columns;
  if (options.dropout) config.set_dropout(*options.dropout);
  if (kind == TaskKind::kRegression) models::declare_raw_scores(config, weights.companions());

  using Head = models::BertWithHead::Head;
  manual_seed(options.training.seed);
  std::unique_ptr<TextTask> task = definition.make(
      {.config = config,
       .weights = std::move(weights),
       .head = saved ? Head::kSaved : Head::kNew,
       .encoder = encoder,
       .options = options.task_options,
       .batch_size = options.per_device_eval_batch_size,
       .group = options.group,
       .notify = options.output.resume_from_checkpoint ? nullptr : callbacks.notify});
  return {std::move(task),
          {{"head", saved ? "saved" : "new"},
           {"max_seq_length", std::to_string(encoder.max_length())}}};
}

}  // namespace tapegrad::train
