#include "tapegrad/train/finetune.h"

#include <algorithm>

#include "event_file.h"
#include "finetuning_task.h"
#include "model_export.h"
#include "report/report.h"
#include "run_state.h"
#include "tapegrad/core/require.h"
#include "tapegrad/data/sampling.h"
#include "tapegrad/io/text.h"
#include "task_choice.h"
#include "teacher.h"

namespace tapegrad::train {
namespace {

void check_options(FinetuneOptions options) {
  validate(options.table());
  options.training.validate();
  choose_precision(options.training.precision, options.group.own(options.device), Phase::kTraining);
  require(options.lora_rank || !options.lora_alpha, "{} needs a {}", "lora_alpha"_option,
          "lora_rank"_option);
  require(!options.unlabeled_file || options.task_options.losses.teacher_model_name_or_path,
          "{} needs a {} to label it", "unlabeled_file"_option,
          "teacher_model_name_or_path"_option);
  require(options.script.do_train != false,
          "{} is false; to score or apply a model, use evaluate or predict", "do_train"_option);
}

data::Examples read_source(DataSource source, const data::Schema& schema,
                           const data::ColumnOptions& columns,
                           const std::vector<std::string>& trained_columns) {
  if (auto* examples = std::get_if<data::Examples>(&source)) return std::move(*examples);
  if (const auto* file = std::get_if<io::DataFile>(&source)) {
    return data::ExampleReader(*file, schema, columns, data::ExampleReader::Labels::kRequired,
                               trained_columns)
        .read_all();
  }
  data::Examples made = std::get<2>(source)(schema);
  require(trained_columns.empty() || schema.target == data::Target::kSimilarity ||
              trained_columns.size() == made.text_columns.size(),
          "training and validation must both be single texts, or both pairs");
  return made;
}

void check_data(const FinetuneOptions& options, const TrainingData& examples) {
  const auto& [training, validation] = examples;
  require(!validation || !options.validation_split, "{} is for a run without validation data",
          "validation_split"_option);
  for (const auto& [is_set, option] :
       {std::pair(options.training.eval_steps > 0, "eval_steps"_option),
        {options.training.eval_strategy.value_or("no") != "no", "eval_strategy"_option},
        {options.max_eval_samples.has_value(), "max_eval_samples"_option},
        {options.script.do_eval == true, "do_eval"_option}}) {
    require(!is_set || validation || options.validation_split,
            "{} needs validation data: give {} or {}", option, "validation_file"_option,
            "validation_split"_option);
  }
  require(!training.rows.empty(), "{}: there are no rows", training.source);
  const auto has_text = [](const data::Example& row) { return !io::trim(row.text).empty(); };
  require(std::ranges::any_of(training.rows, has_text),
          "{}: every text is empty; is this the text column?", training.source);
}

void choose_what_learns(const models::EncoderModel& model, const FinetuneOptions& options) {
  models::Encoder& encoder = model.encoder();
  const std::string prefix = fmt::format("{}.", model.config().spec().name);
  const std::set<std::string>& frozen = options.frozen_parameters;
  for (const auto& [name, parameter] : model.named_parameters()) {
    if (frozen.contains(name) || frozen.contains(prefix + name)) parameter.set_requires_grad(false);
  }
  if (options.freeze_layers) encoder.freeze_layers(*options.freeze_layers);
  if (const std::optional<int64_t> rank = options.lora_rank) {
    encoder.add_lora({*rank, options.lora_alpha.value_or(2 * *rank)},
                     options.freeze_layers.value_or(0));
  }
}

/// With a teacher, training can do without labels.
TrainingData read_data(const FinetuneOptions& options, const data::Schema& schema,
                       DataSource training, std::optional<DataSource> validation) {
  data::Schema lenient = schema;
  lenient.may_lack_labels |= options.task_options.losses.teacher_model_name_or_path.has_value();
  TrainingData examples{read_source(std::move(training), lenient, options.columns, {})};
  require(!options.validation_split || lenient.may_lack_labels == schema.may_lack_labels ||
              examples.training.has_labels(),
          "{}: there are no labels for {} to hold out", examples.training.source,
          "validation_split"_option);
  if (validation && options.script.do_eval != false) {
    examples.validation = read_source(*std::move(validation), schema, options.columns,
                                      examples.training.text_columns);
  }
  return examples;
}

void add_unlabelled(data::Examples& training, data::Examples unlabelled) {
  std::ranges::move(unlabelled.notes, std::back_inserter(training.notes));
  std::ranges::move(unlabelled.rows, std::back_inserter(training.rows));
  training.source += " and " + unlabelled.source;
  training.may_lack_labels = true;
}

std::unique_ptr<FinetuningTask> prepare(const FinetuneOptions& options, models::ModelFolder folder,
                                        TrainingData examples, const tasks::TextTask* teacher,
                                        const Settings& earlier, const Callbacks& callbacks,
                                        RunSummary& summary) {
  const tasks::TaskDefinition& definition = *summary.task;
  auto& [training, validation] = examples;
  if (teacher != nullptr && definition.schema.target != data::Target::kSimilarity)
    require_same_form(*teacher, training);
  LoadedTask loaded = load_task(definition, std::move(folder), options, training, teacher, earlier,
                                callbacks.notify);
  models::EncoderModel& model = loaded.task->model();
  choose_what_learns(model, options);
  model.encoder().set_gradient_checkpointing(options.gradient_checkpointing);
  model.to(options.group.own(options.device));

  const uint64_t seed = options.training.seed;
  if (options.validation_split)
    validation = hold_out(training, *options.validation_split, definition.schema, seed);
  if (definition.schema.target == data::Target::kAnswers) {
    const auto& tell = callbacks.warn ? callbacks.warn : callbacks.notify;
    if (const auto dropped = drop_questions_lacking_answers(training); dropped && tell)
      tell(*dropped);
  }
  if (options.max_eval_samples) keep_sample(validation.value(), *options.max_eval_samples, seed);
  if (options.max_train_samples) keep_sample(training, *options.max_train_samples, seed);
  if (options.unlabeled_file)
    add_unlabelled(training, read_unlabelled(options, definition.schema, training));
  summary.training_rows = std::ssize(training.rows);
  return std::make_unique<FinetuningTask>(std::move(loaded), std::move(examples), options, teacher,
                                          callbacks.messages());
}

Metrics score_before_training(const FinetuningTask& task, const models::Notify& notify) {
  const PrecisionScope precision(Precision::kFloat32);
  Metrics metrics = task.evaluate().metrics;
  std::string line = "Before training:";
  for (const auto& [name, value] : metrics) line += fmt::format(" {} {:.4g}", name, value);
  if (notify) notify(line);
  return metrics;
}

void guard_files(const FinetuneOptions& options, const TrainingData& examples) {
  io::OutputGuard guard = guard_of(options);
  guard.add_input(examples.training.source, "the training data");
  if (examples.validation) guard.add_input(examples.validation->source, "the validation data");
  guard.check();
}

}  // namespace

io::OutputGuard guard_of(const FinetuneOptions& options) {
  const std::filesystem::path& folder = options.output.output_dir;
  io::OutputGuard guard;
  guard.add_model(options.model_name_or_path);
  if (const auto& teacher = options.task_options.losses.teacher_model_name_or_path) {
    guard.add_model(*teacher);
    require(!io::is_same_file(*teacher, folder), "{} is the teacher's folder", "output_dir"_option);
  }
  if (options.unlabeled_file && !options.unlabeled_file->is_from_memory())
    guard.add_input(options.unlabeled_file->name(), "the unlabelled data");
  guard.add_output_folder(folder, [](const std::string& name) {
    return RunFolder::reserves(name) || name == kReportFile || name == kModelCardFile;
  });
  // The run's own checkpoints, and its own report, are covered by the folder.
  const auto checkpoint = options.output.resume_from_checkpoint.value_or("");
  std::error_code absent;
  if (!io::is_same_file(weakly_canonical(checkpoint, absent).parent_path(), folder)) {
    guard.add_input(checkpoint, "the checkpoint");
  }
  if (!io::is_same_file(options.report_file, folder / kReportFile)) {
    guard.add_output(options.report_file, to_string("report_file"_option));
  }
  return guard;
}

TrainingResult finetune(FinetuneOptions options, DataSource training,
                        std::optional<DataSource> validation, const Callbacks& callbacks) {
  Callbacks timing = callbacks;
  if (!options.group.is_first()) timing.notify = timing.warn = nullptr;
  RunSummary summary{.options = options};
  const auto open_model = [&] {
    io::HubOptions hub = timing.messages().hub_options(options.model_revision, options.cache_dir);
    if (summary.task != nullptr && is_made_of_modules(summary.task->head))
      hub.parts.insert(io::ModelPart::kSentenceModules);
    return models::ModelFolder::open(options.model_name_or_path, hub);
  };
  std::optional<models::ModelFolder> local;
  options.group.together([&] {
    check_options(options);
    summary.task = named_task(options);
    if (summary.task == nullptr) {
      if (std::error_code absent; std::filesystem::is_directory(options.model_name_or_path, absent))
        local = open_model();
      summary.task = &likely_task(options, local, training, timing.notify);
    }
    summary.task->check(options.task_options);
    require(!options.will_predict || summary.task->instead_of_predicting.empty(),
            "there can be no {}: {}", "test_file"_option, summary.task->instead_of_predicting);
  });
  TrainingData examples =
      read_data(options, summary.task->schema, std::move(training), std::move(validation));
  options.group.on_first([&] { guard_files(options, examples); });

  std::unique_ptr<FinetuningTask> task;
  // A new run creates its folder only once all else has been checked.
  std::optional<RunFolder> claimed;
  Settings earlier;
  if (options.output.resume_from_checkpoint) {
    claimed.emplace(options.output, options.group);
    earlier = RunState::read(claimed->peek_at_checkpoint(timing.notify).value()).choices;
  }
  std::optional<Teacher> teacher;
  options.group.together([&] {
    check_data(options, examples);  // Before a download.
    teacher = Teacher::load(options, *summary.task, earlier, timing.messages());
    task = prepare(options, local ? *std::move(local) : open_model(), std::move(examples),
                   teacher ? teacher->task.get() : nullptr, earlier, timing, summary);
  });
  if (teacher) {
    if (!claimed) claimed.emplace(options.output, options.group);  // The teacher may take long.
    task->consult(*teacher->task, teacher->precision, timing.notify);
    teacher.reset();
  }
  options.group.together([&] { task->choose_settings(options, earlier, timing.messages()); });
  RunFolder& folder = claimed ? *claimed : claimed.emplace(options.output, options.group);
  timing.on_checked = [&] {
    options.group.on_first([&] {
      require_lossless_export(task->text_task(), options.output);
      if (!options.report_file.empty()) const io::AtomicFile can_be_written(options.report_file);
    });
    if (callbacks.on_checked) callbacks.on_checked();
  };

  std::optional<EventFile> events;
  timing.on_start = [&] {
    if (options.report_to == "tensorboard")
      options.group.on_first([&] { events.emplace(folder.path(), folder.read_log()); });
    if (callbacks.on_start) callbacks.on_start();
  };
  timing.on_step = [&](const StepReport& report) {
    if (events && !report.logged.empty()) events->add(report.step, report.logged);
    summary.tokens += report.tokens;
    summary.seconds += report.seconds;
    if (callbacks.on_step) callbacks.on_step(report);
  };
  if (task->can_be_scored_at_once()) summary.before = score_before_training(*task, timing.notify);
  summary.result = train(*task, options.training, folder, timing);
  if (!summary.result.finished) return summary.result;

  if (!task->last_evaluation() ||
      summary.result.best_step.value_or(summary.result.steps) != summary.result.steps) {
    const PrecisionScope precision(Precision::kFloat32);
    task->validate();
  }
  summary.evaluation = task->last_evaluation();
  if (!summary.evaluation && timing.notify) timing.notify(nothing_was_measured());
  options.group.on_first([&] {
    summary.log = folder.read_log();
    write_reports(summary, task->model(), callbacks.notify);
    folder.unlock();
  });
  return summary.result;
}

}  // namespace tapegrad::train
