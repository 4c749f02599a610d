#include "tapegrad/train/finetune.h"

#include <algorithm>

#include "data/sampling.h"
#include "finetuning_task.h"
#include "model_export.h"
#include "report/report.h"
#include "run_state.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tasks/catalogue.h"

namespace tapegrad::train {
namespace {

void choose_what_learns(models::BertModel& encoder, const FinetuneOptions& options) {
  if (options.freeze_layers) encoder.freeze_layers(*options.freeze_layers);
  require(options.lora_rank || !options.lora_alpha, "lora_alpha needs a lora_rank");
  if (!options.lora_rank) return;
  const int64_t rank = *options.lora_rank;
  encoder.add_lora({rank, options.lora_alpha.value_or(2 * rank)},
                   options.freeze_layers.value_or(0));
}

std::unique_ptr<FinetuningTask> prepare(const FinetuneOptions& options, Examples training,
                                        std::optional<Examples> validation, const Settings& earlier,
                                        const Callbacks& callbacks, RunSummary& summary) {
  options.training.validate();
  choose_precision(options.training.precision, options.group.own(options.device), Phase::kTraining);
  summary.task = task_of(options);
  options.task_options.require_for(summary.task);
  require(options.class_weights == "none" || options.class_weights == "balanced",
          "class_weights is {:?}, but must be none or balanced", options.class_weights);
  require(!validation || !options.validation_split,
          "validation_split is for a run without validation data");
  require(validation || options.validation_split || options.training.eval_steps == 0,
          "eval_steps needs validation data");
  require(!training.rows.empty(), "{}: there are no rows", training.source);
  const auto has_text = [](const Example& row) { return !io::trim(row.text).empty(); };
  require(std::ranges::any_of(training.rows, has_text),
          "{}: every text is empty; is this the text column?", training.source);

  LoadedTask loaded = load_task(summary.task, options, training, earlier, callbacks);
  models::BertWithHead& model = loaded.task->model();
  choose_what_learns(model.bert(), options);
  model.bert().set_gradient_checkpointing(options.gradient_checkpointing);
  model.to(options.group.own(options.device));

  const uint64_t seed = options.training.seed;
  if (options.validation_split)
    validation = hold_out(training, *options.validation_split, summary.task, seed);
  if (options.max_train_samples) keep_sample(training, *options.max_train_samples, seed);
  summary.training_rows = std::ssize(training.rows);
  return std::make_unique<FinetuningTask>(std::move(loaded), training, std::move(validation),
                                          options, callbacks);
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
  if (!options.group.is_first()) timing.notify = timing.warn = nullptr;
  RunSummary summary{.options = options};
  std::unique_ptr<FinetuningTask> task;
  options.group.on_first([&] { guard_files(options, training, validation); });
  // A new run creates its folder only once all else has been checked.
  std::optional<RunFolder> claimed;
  Settings earlier;
  if (options.output.resume_from_checkpoint) {
    claimed.emplace(options.output, options.group);
    earlier = RunState::read(claimed->peek_at_checkpoint(timing.notify).value()).choices;
  }
  options.group.together(
      [&] { task = prepare(options, std::move(training), validation, earlier, timing, summary); });
  RunFolder& folder = claimed ? *claimed : claimed.emplace(options.output, options.group);
  timing.on_checked = [&] {
    options.group.on_first([&] {
      require_lossless_export(task->text_task(), options.output);
      if (!options.report_file.empty()) const io::AtomicFile can_be_written(options.report_file);
    });
    if (callbacks.on_checked) callbacks.on_checked();
  };

  timing.on_step = [&](const StepReport& report) {
    summary.tokens += report.tokens;
    summary.seconds += report.seconds;
    if (callbacks.on_step) callbacks.on_step(report);
  };
  summary.result = train(*task, options.training, folder, timing);
  if (!summary.result.finished) return summary.result;

  if (!task->last_evaluation() ||
      summary.result.best_step.value_or(summary.result.steps) != summary.result.steps) {
    const PrecisionScope precision(Precision::kFloat32);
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
