#include "recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
namespace {

/// With fewer rows, fine-tuning cannot make up for a poor start, and learns the rows by heart.
constexpr int64_t kFewRows = 4096;
constexpr int64_t kManyClasses = 10;
constexpr const char* kChosenAccumulation = "gradient_accumulation_steps";

double ratio_of(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

/// So that a printed value repeats the run.
double to_two_digits(double value) {
  return io::parse_number(fmt::format("{:.2g}", value)).value();
}

/// Wider models need smaller steps; many classes and adapters, larger ones. A good probe on a few
/// dozen rows gains only from gentle steps.
double learning_rate_for(const FinetuneOptions& options, const Workload& work) {
  double rate = 1e-4 * std::pow(ratio_of(384, std::max<int64_t>(work.hidden_size, 128)), 1.5);
  if (work.classes > kManyClasses) rate *= 2;
  if (options.lora_rank) rate *= 5;
  if (work.reads_mean) rate *= std::sqrt(std::min(ratio_of(work.rows, 512), 1.0));
  return to_two_digits(rate * work.rate_factor);
}

/// Up to 32 rows in a step, as long as an epoch has many steps and a batch about 1,000 tokens.
int64_t batch_size_for(const FinetuneOptions& options, const Workload& work) {
  int64_t rows = 32;
  while (rows > 8 && (work.rows < 16 * rows || rows * work.tokens > 1200 * work.rows)) rows /= 2;
  return std::max<int64_t>(
      8, rows / (options.training.gradient_accumulation_steps * options.group.size()));
}

/// Keeps the rows that the task wants in a step, in batches of up to about 4,000 tokens.
void split_step(FinetuneOptions& options, const Workload& work) {
  int64_t& batches = options.training.gradient_accumulation_steps;
  const bool may_accumulate = batches == 1;
  int64_t rows = std::max<int64_t>(work.step_rows.value() / options.group.size(), 4);
  for (; rows > 2 && rows * work.tokens > 4096 * work.rows; rows /= 2)
    batches *= may_accumulate ? 2 : 1;
  options.training.per_device_train_batch_size = rows;
}

double epochs_for(const Workload& work) {
  const double usual = work.classes > kManyClasses ? 4 : 2;
  return std::clamp(std::ceil(ratio_of(work.reads_mean ? 1000 : 3000, work.rows)), usual, 10.0);
}

/// The first step of a warm-up has a rate of zero, which a very short run cannot spare.
bool wants_warmup(const FinetuneOptions& options, const Workload& work) {
  const TrainingOptions training = options.training.completed();
  const double steps =
      training.max_steps > 0
          ? static_cast<double>(training.max_steps)
          : *training.num_train_epochs *
                std::ceil(ratio_of(work.rows, training.rows_per_rank() * options.group.size()));
  const std::string& schedule = options.training.lr_scheduler_type;
  return schedule == "constant_with_warmup" || (schedule != "constant" && steps >= 20);
}

/// The options that may be chosen.
OptionTable recipe_table(FinetuneOptions& options) {
  OptionTable table = options.table();
  std::erase_if(table, [](const Option& option) {
    return std::ranges::count(
               std::array{"learning_rate", "num_train_epochs", "per_device_train_batch_size",
                          "warmup_ratio", "head_temperature"},
               option.name) == 0;
  });
  return table;
}

}  // namespace

std::string choose_head_init(const FinetuneOptions& options, const tasks::TaskDefinition& task,
                             const models::ModelConfig& config, const data::Examples& training) {
  constexpr size_t kMaxProbedClasses = 1000;
  const bool can_probe = task.head == models::HeadKind::kSequenceClassification;
  if (options.head_init != "auto") {
    require(can_probe || options.head_init == "random", "the task {} has no probe for {}",
            task.name, "head_init"_option);
    require(options.head_init != "mean_probe" || (!options.lora_rank && !options.freeze_layers),
            "{} mean_probe adds a layer, and so cannot go with {} or {}", "head_init"_option,
            "lora_rank"_option, "freeze_layers"_option);
    return options.head_init;
  }
  if (!can_probe || config.labels.size() > kMaxProbedClasses) return "random";
  // Whoever gives a rate, or says which layers learn, has a recipe for the model as it is.
  const bool may_add_layer = !options.training.learning_rate && !options.lora_rank &&
                             !options.freeze_layers &&
                             !options.task_options.losses.teacher_model_name_or_path &&
                             config.encoder->with_more_layers(1) != nullptr;
  const bool are_few =
      std::min(std::ssize(training.rows), options.max_train_samples.value_or(INT64_MAX)) < kFewRows;
  return may_add_layer && are_few && !training.rows[0].pair ? "mean_probe" : "probe";
}

size_t probe_rows(const tasks::Dataset& data, Rows shuffled, int64_t classes) {
  constexpr int64_t kMaxTokens = 1 << 17;
  const size_t wanted =
      std::min<size_t>(shuffled.size(), std::clamp<int64_t>(32 * classes, 1024, kFewRows));
  size_t rows = 0;
  for (int64_t tokens = 0; rows < wanted && tokens < kMaxTokens; ++rows)
    tokens += std::ssize(data.inputs[shuffled[rows]].ids);
  return rows;
}

void choose_recipe(FinetuneOptions& options, const Workload& work) {
  TrainingOptions& training = options.training;
  if (work.step_rows && !training.per_device_train_batch_size) split_step(options, work);
  if (!training.learning_rate && training.optim != "sgd") {
    training.learning_rate = learning_rate_for(options, work);
    if (!training.per_device_train_batch_size)
      training.per_device_train_batch_size = batch_size_for(options, work);
  }
  if (!training.num_train_epochs && training.max_steps <= 0)
    training.num_train_epochs = epochs_for(work);
  if (!training.warmup_ratio && !training.warmup_steps && wants_warmup(options, work))
    training.warmup_ratio = 0.1;
}

void keep_recipe(FinetuneOptions& options, const Settings& earlier) {
  TrainingOptions& training = options.training;
  if (earlier.contains(kChosenAccumulation) && !training.per_device_train_batch_size &&
      training.gradient_accumulation_steps == 1) {
    training.gradient_accumulation_steps = static_cast<int64_t>(
        std::clamp(io::parse_number(earlier.at(kChosenAccumulation)).value_or(1), 1.0, 1e9));
  }
  for (const Option& option : recipe_table(options)) {
    const auto kept = earlier.find(std::string(option.name));
    const auto value = kept == earlier.end() ? std::nullopt : io::parse_number(kept->second);
    if (!value || (option.name == "warmup_ratio" && options.training.warmup_steps)) continue;
    const auto fill = [&]<class T>(T* field) {
      if constexpr (std::is_same_v<T, std::optional<double>> ||
                    std::is_same_v<T, std::optional<int64_t>>) {
        if (!*field) *field = static_cast<typename T::value_type>(std::clamp(*value, -1.0, 1e18));
      }
    };
    std::visit(fill, option.field);
  }
  validate(recipe_table(options));
}

Settings complete_recipe(const FinetuneOptions& given, FinetuneOptions& options) {
  options.training = options.training.completed();
  Settings choices;
  for (const Option& option : recipe_table(options)) choices.emplace(option.name, option.value());
  const int64_t batches = options.training.gradient_accumulation_steps;
  if (batches != given.training.gradient_accumulation_steps)
    choices.emplace(kChosenAccumulation, std::to_string(batches));
  return choices;
}

void announce_recipe(FinetuneOptions given, FinetuneOptions chosen, const models::Notify& notify) {
  const OptionTable before = given.table();
  std::string changes;
  for (size_t i = 0; const Option& option : chosen.table()) {
    if (option.value() != before[i++].value())
      changes += fmt::format(" {} {}", OptionName{option.name}, option.value());
  }
  if (notify && !changes.empty()) notify("Chosen for this model and data:" + changes);
}

}  // namespace tapegrad::train
