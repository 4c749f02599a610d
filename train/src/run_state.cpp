#include "run_state.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::train {
namespace {

std::string text(const auto& value) { return fmt::format("{}", value); }

/// AVX2 and AVX-512 give the same bits. SSE4, which has no fused multiply-add, and GPUs do not.
std::string arithmetic_of(const nn::Module& model) {
  return model.parameters().at(0).value().device().is_cpu() ? instruction_set() : "cuda";
}

constexpr const char* kStateName = "trainer";
constexpr int kStateVersion = 2;

/// What messages call a setting that has no flag of its name.
std::string_view phrase_for(const std::string& key) {
  static const std::map<std::string, std::string_view> phrases{
      {"training_data", "the tokenized training data"},
      {"validation_data", "the validation data"},
      {"labels", "the list of labels"},
      {"arithmetic", "the arithmetic"},
      {"precision", "the precision"},
      {"ranks", "the number of ranks"},
      {"total_steps", "the number of steps"}};
  const auto phrase = phrases.find(key);
  return phrase == phrases.end() ? key : phrase->second;
}

std::vector<std::string> differences(const Settings& saved, const Settings& now) {
  Settings all = now;
  all.insert(saved.begin(), saved.end());
  std::vector<std::string> changes;
  for (const auto& [key, unused] : all) {
    const auto value_in = [&name = key](const Settings& settings) {
      return settings.contains(name) ? settings.at(name) : "not recorded";
    };
    if (value_in(saved) == value_in(now)) continue;
    changes.push_back(
        fmt::format("{} was {} and is now {}", phrase_for(key), value_in(saved), value_in(now)));
  }
  return changes;
}

}  // namespace

Settings with_phrases(const Settings& settings) {
  Settings phrased;
  for (const auto& [key, value] : settings) phrased.emplace(phrase_for(key), value);
  return phrased;
}

RunState::RunState(Task& task, const TrainingOptions& options, int64_t total_steps, int ranks)
    : identity(task.identity()),
      tuning{{"learning_rate", text(options.learning_rate)},
             {"weight_decay", text(options.weight_decay)},
             {"max_grad_norm", text(options.max_grad_norm)},
             {"lr_scheduler_type", options.lr_scheduler_type},
             {"warmup_ratio", text(options.warmup_ratio)},
             {"arithmetic", arithmetic_of(task.model())},
             {"validation_data", task.validation_set().value_or(ValidationSet{"none"}).identity},
             {"eval_steps", text(options.eval_steps)},
             {"early_stopping_patience", text(options.early_stopping_patience)},
             {"metric_for_best_model",
              options.keeps_best_model() ? options.metric_for_best_model : "none"},
             {"per_device_train_batch_size", text(options.per_device_train_batch_size)},
             {"gradient_accumulation_steps", text(options.gradient_accumulation_steps)},
             {"ranks", text(ranks)},
             {"total_steps", text(total_steps)}},
      choices(task.choices()) {
  identity.insert({{"seed", text(options.seed)},
                   {"optim", options.optim},
                   {"momentum", text(options.momentum)}});
}

void RunState::add_to(io::CheckpointFile& checkpoint) const {
  const io::Json json{{"version", kStateVersion},
                      {"step", step},
                      {"epoch", epoch},
                      {"next_row", next_row},
                      {"unlogged_loss", unlogged_loss},
                      {"unlogged_steps", unlogged_steps},
                      {"last_logged", last_logged},
                      {"awaits_validation", awaits_validation},
                      {"identity", identity},
                      {"tuning", tuning},
                      {"choices", choices}};
  checkpoint.texts[kStateName] = json.dump(2);
}

RunState RunState::read(const SavedRun& saved) try {
  require(saved.checkpoint.texts.contains(kStateName),
          "{}: the training loop did not write this checkpoint", saved.path);
  const auto json = io::parse_json<io::Json>(saved.checkpoint.texts.at(kStateName), saved.path);
  const int version = json.value("version", 1);
  require(version <= kStateVersion,
          "{}: the training loop's state has version {} and this release reads up to {}; upgrade "
          "tapegrad",
          saved.path, version, kStateVersion);
  RunState state;
  state.step = json.at("step");
  state.epoch = json.at("epoch");
  state.next_row = json.at("next_row");
  state.unlogged_loss = json.at("unlogged_loss");
  state.unlogged_steps = json.at("unlogged_steps");
  state.last_logged = json.at("last_logged");
  state.identity = json.at("identity");
  state.tuning = json.at("tuning");
  if (version == 1) {
    migrate_from_version_1(state);
  } else {
    state.awaits_validation = json.at("awaits_validation");
    state.choices = json.at("choices");
  }
  return state;
} catch (const io::Json::exception& error) {
  fail("{}: the training loop's state is malformed: {}", saved.path, error.what());
}

std::vector<std::string> RunState::resume(RunState saved, const std::filesystem::path& source) {
  if (const auto changes = differences(saved.identity, identity); !changes.empty()) {
    fail("{}: cannot resume, because {}", source, fmt::join(changes, "; "));
  }
  std::vector<std::string> changes = differences(saved.tuning, tuning);
  saved.tuning = std::move(tuning);
  saved.choices = std::move(choices);
  *this = std::move(saved);
  return changes;
}

}  // namespace tapegrad::train
