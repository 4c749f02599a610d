#include "finetuning_task.h"

#include <fmt/format.h>

#include "model_export.h"
#include "recipe.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/digest.h"
#include "teacher.h"

namespace tapegrad::train {

FinetuningTask::FinetuningTask(LoadedTask loaded, TrainingData examples,
                               const FinetuneOptions& options, const tasks::TextTask* teacher,
                               const tasks::Messages& messages)
    : loaded_(std::move(loaded)),
      options_(options),
      examples_(std::move(examples.training)),
      training_(task_->encode(examples_)),
      validation_(std::move(examples.validation)) {
  task_->describe(examples_, training_, messages);
  const int64_t step_rows = options.training.completed().rows_per_rank() * options.group.size();
  task_->begin_training(examples_, training_, step_rows, teacher, messages.notify);
  require(teacher == nullptr || examples_.has_labels() ||
              (options.class_weights == "none" && options.label_smoothing_factor == 0),
          "{} and {} need training data with labels", "class_weights"_option,
          "label_smoothing_factor"_option);
  if (options.class_weights == "balanced") task_->balance_classes(training_);
  if (validation_) {
    encoded_validation_ = task_->encode(*validation_);
    task_->describe(*validation_, encoded_validation_, messages);
    validation_set_ = {.identity = encoded_validation_.digest(),
                       .metric_names = task_->metric_names(*validation_)};
  }
  if (!options.compute_metrics) return;
  const models::HeadKind head = loaded_.definition.head;
  require(head == models::HeadKind::kSequenceClassification ||
              head == models::HeadKind::kTokenClassification,
          "compute_metrics is not for the task {}", loaded_.definition.name);
  if (!validation_set_) fail("compute_metrics needs validation data");
  validation_set_->metric_names.clear();
  task_->keep_outputs();
}

void FinetuningTask::consult(const tasks::TextTask& teacher, Precision precision,
                             const models::Notify& notify) {
  const auto labelled = std::ranges::count_if(
      examples_.rows, [](const data::Example& row) { return !row.label.empty(); });
  if (notify)
    notify(fmt::format("Running the teacher on {} rows, of which {} have a label",
                       examples_.rows.size(), labelled));
  const Recording paused(nullptr);
  const PrecisionScope scope(precision);
  const Tensor outputs = task_->consult(teacher, examples_, training_);
  io::Digest digest(io::Digest::Algorithm::kSha256);
  digest.add(
      {reinterpret_cast<const char*>(outputs.data<float>()), outputs.numel() * sizeof(float)});
  teacher_digest_ = fmt::format("{:.16}", digest.finish());
  loaded_.choices[kTeacherPrecision] = to_string(precision);
}

void FinetuningTask::choose_settings(FinetuneOptions& options, const Settings& earlier,
                                     const tasks::Messages& messages) {
  examples_ = {};
  training_.alignment.reset();
  const tasks::TaskDefinition::Defaults& defaults = loaded_.definition.defaults;
  Workload work{.rows = size(),
                .classes = std::ssize(task_->config().labels),
                .hidden_size = task_->config().spec().hidden_size,
                .reads_mean = loaded_.choices.at("head_init") == "mean_probe",
                .rate_factor = loaded_.is_trained ? defaults.rate_factor : 1,
                .step_rows = defaults.step_rows};
  for (int64_t row = 0; row < size(); ++row) work.tokens += count_tokens({&row, 1});
  const FinetuneOptions given = options;
  if (earlier.empty()) {
    fit_head(options, messages);
    choose_recipe(options, work);
    if (options.head_init == "auto" && work.reads_mean) options.head_init = "mean_probe";
    announce_recipe(given, options, messages.notify);
  } else {
    keep_recipe(options, earlier);
  }
  loaded_.choices.merge(complete_recipe(given, options));
  task_->smooth_labels(options.label_smoothing_factor);
  if (options.head_temperature) task_->set_temperature(*options.head_temperature);
}

void FinetuningTask::fit_head(FinetuneOptions& options, const tasks::Messages& messages) const {
  const std::string& init = loaded_.choices.at("head_init");
  if (!init.ends_with("probe")) {
    require(!options.head_temperature, "{} is for a head that starts from a probe",
            "head_temperature"_option);
    return;
  }
  std::vector<int64_t> sample =
      random_permutation(size(), {.seed = options_.training.seed, .subsequence = UINT64_MAX - 2});
  sample.resize(probe_rows(training_, sample, std::ssize(task_->config().labels)));
  if (messages.notify) messages.notify(fmt::format("Fitting the head to {} rows", sample.size()));
  const Recording paused(nullptr);
  const PrecisionScope precision(choose_precision(
      options_.training.precision, options_.group.own(options_.device), Phase::kTraining));
  task_->fit_head(training_, sample, [&](const std::function<double()>& suggest) {
    if (suggest && init == "mean_probe" && !options.head_temperature)
      options.head_temperature = suggest();
    return options.head_temperature.value_or(1);
  });
}

tasks::Evaluation FinetuningTask::evaluate() const {
  tasks::Evaluation result = task_->evaluate(validation_.value(), encoded_validation_);
  if (!options_.compute_metrics) return result;
  const tasks::Evaluation::Outputs outputs = std::exchange(result.outputs, {});
  Metrics added;
  options_.group.together([&] { added = options_.compute_metrics(outputs); });
  for (const auto& [name, value] : added) result.metrics[name] = value;
  return result;
}

Metrics FinetuningTask::validate() const {
  return validation_ ? last_evaluation_.emplace(evaluate()).metrics : Metrics();
}

Settings FinetuningTask::identity() const {
  const models::ModelConfig& config = task_->config();
  Settings identity = config.encoder->identity();
  identity.insert({{"training_data", training_.digest()},
                   {"labels", fmt::format("{:?}", fmt::join(config.labels, ", "))},
                   {"architecture", config.architecture},
                   {"problem_type", config.problem_type}});
  return identity;
}

RecordedOptions FinetuningTask::recorded_options() const {
  RecordedOptions recorded = RecordedOptions::of(options_);
  for (tasks::TaskOptions all; const Option& option : all.table()) {
    if (loaded_.definition.uses(option.name)) continue;
    recorded.fixed.erase(std::string(option.name));
    recorded.reported.erase(std::string(option.name));
  }
  recorded.reported["teacher"] = teacher_digest_;
  recorded.defaults["teacher"] = "none";
  return recorded;
}

void FinetuningTask::save(const std::filesystem::path& folder) const {
  OutputOptions output = options_.output;
  output.output_dir = folder;
  export_model(*task_, output);
}

}  // namespace tapegrad::train
