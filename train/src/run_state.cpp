#include "run_state.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/instruction_set.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {
namespace {

/// AVX2 and AVX-512 give the same bits. SSE4, which has no fused multiply-add, and GPUs do not.
std::string arithmetic_of(const nn::Module& model) {
  return model.parameters().at(0).value().device().is_cpu() ? instruction_set() : "cuda";
}

constexpr const char* kStateName = "trainer";
constexpr int kStateVersion = 2;

/// What messages call a setting.
std::string phrase_for(const std::string& key) {
  static const Settings phrases{{"training_data", "the tokenized training data"},
                                {"validation_data", "the validation data"},
                                {"teacher", "the digest of the teacher's outputs"},
                                {"labels", "the list of labels"},
                                {"arithmetic", "the arithmetic"},
                                {"precision", "the precision"},
                                {"ranks", "the number of ranks"},
                                {"total_steps", "the number of steps"}};
  if (phrases.contains(key)) return phrases.at(key);
  FinetuneOptions options;
  return std::ranges::count(options.table(), key, &Option::name) > 0 ? to_string(OptionName{key})
                                                                     : key;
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
      tuning{{"arithmetic", arithmetic_of(task.model())},
             {"validation_data", task.validation_set().value_or(ValidationSet{"none"}).identity},
             {"ranks", std::to_string(ranks)},
             {"total_steps", std::to_string(total_steps)}},
      choices(task.choices()) {
  for (RecordedOptions recorded : {RecordedOptions::of(options), task.recorded_options()}) {
    identity.merge(recorded.fixed);
    tuning.merge(recorded.reported);
    defaults.merge(recorded.defaults);
  }
  if (!options.keeps_best_model()) tuning["metric_for_best_model"] = "none";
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
  for (const auto& [key, value] : defaults) {
    if (identity.contains(key)) saved.identity.try_emplace(key, value);
    if (tuning.contains(key)) saved.tuning.try_emplace(key, value);
  }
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
