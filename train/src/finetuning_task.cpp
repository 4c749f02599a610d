#include "finetuning_task.h"

#include <fmt/format.h>

#include "model_export.h"
#include "recipe.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"

namespace tapegrad::train {

FinetuningTask::FinetuningTask(LoadedTask loaded, TrainingData examples, FinetuneOptions& options,
                               const Settings& earlier, const tasks::Messages& messages)
    : loaded_(std::move(loaded)),
      options_(options),
      training_(task_->encode(examples.training)),
      validation_(std::move(examples.validation)) {
  training_.alignment.reset();
  task_->describe(examples.training, training_, messages);
  if (options.class_weights == "balanced") task_->balance_classes(training_);
  if (validation_) {
    encoded_validation_ = task_->encode(*validation_);
    task_->describe(*validation_, encoded_validation_, messages);
    validation_set_ = {.identity = encoded_validation_.digest(),
                       .metric_names = task_->metric_names()};
  }

  Workload work{.rows = std::ssize(training_.inputs),
                .classes = std::ssize(task_->config().labels),
                .hidden_size = task_->config().spec().hidden_size};
  for (const io::Encoding& input : training_.inputs) work.tokens += std::ssize(input.ids);
  work.reads_mean = loaded_.choices.at("head_init") == "mean_probe";
  const FinetuneOptions given = options;
  if (earlier.empty()) {
    fit_head(options, messages);
    choose_recipe(options, work);
    if (options.head_init == "auto" && work.reads_mean) options.head_init = "mean_probe";
    announce_recipe(given, options, messages.notify);
  } else {
    keep_recipe(options, earlier);
  }
  loaded_.choices.merge(complete_recipe(options));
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

int64_t FinetuningTask::count_tokens(Rows rows) const {
  int64_t tokens = 0;
  for (const int64_t row : rows) tokens += std::ssize(training_.inputs[row].ids);
  return tokens;
}

Metrics FinetuningTask::validate() const {
  return validation_
             ? last_evaluation_.emplace(task_->evaluate(*validation_, encoded_validation_)).metrics
             : Metrics();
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
  return recorded;
}

void FinetuningTask::save(const std::filesystem::path& folder) const {
  OutputOptions output = options_.output;
  output.output_dir = folder;
  export_model(*task_, output);
}

}  // namespace tapegrad::train
