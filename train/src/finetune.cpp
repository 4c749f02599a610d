#include "tapegrad/train/finetune.h"

#include <algorithm>

#include "data/sampling.h"
#include "finetuning_task.h"
#include "model_export.h"
#include "report/report.h"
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

/// The pretrained model, with a head for the task and a config that remembers how it is fed.
std::unique_ptr<TextTask> load_task(TaskKind kind, const FinetuneOptions& options,
                                    const Examples& training, const Callbacks& callbacks) {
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
  if (saved && (saved->task != kind || options.ignore_mismatched_sizes)) saved.reset();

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
      (config.may_have_no_answer ||
       std::ranges::any_of(training.rows, [](auto& row) { return row.spans.empty(); }));
  config.text_columns = training.text_columns;
  if (is_questions && !saved) config.max_seq_length.reset();
  config.max_seq_length = options.max_seq_length.value_or(
      config.max_seq_length.value_or(std::min(definition.usual_length, config.max_length())));
  if (options.dropout) config.set_dropout(*options.dropout);
  if (kind == TaskKind::kRegression) models::declare_raw_scores(config, weights.companions());

  using Head = models::BertWithHead::Head;
  manual_seed(options.training.seed);
  return definition.make(
      {.config = config,
       .weights = std::move(weights),
       .head = saved ? Head::kSaved : Head::kNew,
       .encoder = TextEncoder(folder, config, config.max_seq_length),
       .options = options.task_options,
       .batch_size = options.per_device_eval_batch_size,
       .group = options.group,
       .notify = options.output.resume_from_checkpoint ? nullptr : callbacks.notify});
}

void choose_what_learns(models::BertModel& encoder, const FinetuneOptions& options) {
  if (options.freeze_layers) encoder.freeze_layers(*options.freeze_layers);
  require(options.lora_rank || !options.lora_alpha, "lora_alpha needs a lora_rank");
  if (!options.lora_rank) return;
  const int64_t rank = *options.lora_rank;
  encoder.add_lora({rank, options.lora_alpha.value_or(2 * rank)},
                   options.freeze_layers.value_or(0));
}

std::unique_ptr<FinetuningTask> prepare(const FinetuneOptions& options, Examples training,
                                        std::optional<Examples> validation,
                                        const Callbacks& callbacks, RunSummary& summary) {
  options.training.validate();
  require_available(options.group.own(options.device), options.training.precision);
  summary.task = task_of(options);
  require(options.class_weights == "none" || options.class_weights == "balanced",
          "class_weights is {:?}, but must be none or balanced", options.class_weights);
  require(!validation || !options.validation_split,
          "validation_split is for a run without validation data");
  require(!training.rows.empty(), "{}: there are no rows", training.source);
  const auto has_text = [](const Example& row) { return !io::trim(row.text).empty(); };
  require(std::ranges::any_of(training.rows, has_text),
          "{}: every text is empty; is this the text column?", training.source);

  std::unique_ptr<TextTask> task = load_task(summary.task, options, training, callbacks);
  choose_what_learns(task->model().bert(), options);
  task->model().bert().set_gradient_checkpointing(options.gradient_checkpointing);
  task->model().to(options.group.own(options.device));

  const uint64_t seed = options.training.seed;
  if (options.validation_split)
    validation = hold_out(training, *options.validation_split, summary.task, seed);
  if (options.max_train_samples) keep_sample(training, *options.max_train_samples, seed);
  summary.training_rows = std::ssize(training.rows);
  return std::make_unique<FinetuningTask>(std::move(task), training, std::move(validation), options,
                                          callbacks.notify);
}

void guard_files(const FinetuneOptions& options, const Examples& training,
                 const std::optional<Examples>& validation) {
  io::OutputGuard guard = guard_of(options);
  guard.add_input(training.source, "the training data");
  if (validation) guard.add_input(validation->source, "the validation data");
  guard.check();
}

}  // namespace

TaskKind task_of(const FinetuneOptions& options) {
  if (options.task) return *options.task;
  if (std::error_code absent; std::filesystem::is_directory(options.model_name_or_path, absent)) {
    const auto config = models::BertConfig::load(io::resolve_model(options.model_name_or_path));
    if (!config.text_columns.empty())
      return declared_task(config).value_or(TaskKind::kClassification);
  }
  return TaskKind::kClassification;
}

io::OutputGuard guard_of(const FinetuneOptions& options) {
  const std::filesystem::path& folder = options.output.output_dir;
  io::OutputGuard guard;
  guard.add_model(options.model_name_or_path);
  guard.add_output_folder(folder, [](const std::string& name) {
    return RunFolder::reserves(name) || name == kReportFile || name == kModelCardFile;
  });
  // The run's own checkpoints, and its own report, are covered by the folder.
  const auto checkpoint = options.output.resume_from_checkpoint.value_or("");
  std::error_code absent;
  if (!io::is_same_file(canonical(checkpoint, absent).parent_path(), folder)) {
    guard.add_input(checkpoint, "the checkpoint");
  }
  if (!io::is_same_file(options.report_file, folder / kReportFile)) {
    guard.add_output(options.report_file, "--report_file");
  }
  return guard;
}

TrainingResult finetune(const FinetuneOptions& options, Examples training,
                        const std::optional<Examples>& validation, const Callbacks& callbacks) {
  Callbacks timing = callbacks;
  if (!options.group.is_first()) timing.notify = nullptr;
  RunSummary summary{.options = options};
  std::unique_ptr<FinetuningTask> task;
  options.group.on_first([&] { guard_files(options, training, validation); });
  options.group.together(
      [&] { task = prepare(options, std::move(training), validation, timing, summary); });
  RunFolder folder(options.output, options.group);
  options.group.on_first([&] {
    require_lossless_export(task->text_task(), options.output);
    if (!options.report_file.empty()) const io::AtomicFile can_be_written(options.report_file);
  });

  timing.on_step = [&](const StepReport& report) {
    summary.tokens += report.tokens;
    summary.seconds += report.seconds;
    if (callbacks.on_step) callbacks.on_step(report);
  };
  summary.result = train(*task, options.training, folder, timing);
  if (!summary.result.finished) return summary.result;

  if (!task->last_evaluation() ||
      summary.result.best_step.value_or(summary.result.steps) != summary.result.steps) {
    const PrecisionScope precision(options.training.precision);
    task->validate();
  }
  summary.evaluation = task->last_evaluation();
  options.group.on_first([&] {
    summary.log = folder.read_log();
    write_reports(summary, task->model(), callbacks.notify);
    folder.unlock();
  });
  return summary.result;
}

}  // namespace tapegrad::train
