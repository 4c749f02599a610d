#include "run_state.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::train {
namespace {

std::string text(const auto& value) { return fmt::format("{}", value); }

/// Bits repeat for one instruction set, not across them.
std::string arithmetic_of(const nn::Module& model) {
  return model.parameters().at(0).value().device().is_cpu() ? instruction_set() : "cuda";
}

std::vector<std::string> differences(const RunState::Settings& saved,
                                     const RunState::Settings& now) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : now) {
    const auto old = saved.find(name);
    if (old == saved.end() || old->second == value) continue;
    changes.push_back(fmt::format("{} was {} and is now {}", name, old->second, value));
  }
  return changes;
}

}  // namespace

RunState::RunState(Task& task, const TrainingOptions& options, int64_t total_steps, int ranks)
    : identity(task.identity()),
      tuning{
          {"learning_rate", text(options.learning_rate)},
          {"weight_decay", text(options.weight_decay)},
          {"max_grad_norm", text(options.max_grad_norm)},
          {"lr_scheduler_type", options.lr_scheduler_type},
          {"warmup_ratio", text(options.warmup_ratio)},
          {"the precision", text(to_string(options.precision))},
          {"the arithmetic", arithmetic_of(task.model())},
          {"the validation data", task.validation_set().value_or(ValidationSet{"none"}).identity},
          {"eval_steps", text(options.eval_steps)},
          {"early_stopping_patience", text(options.early_stopping_patience)},
          {"the best model's metric",
           options.keeps_best_model() ? options.metric_for_best_model : "none"},
          {"per_device_train_batch_size", text(options.per_device_train_batch_size)},
          {"gradient_accumulation_steps", text(options.gradient_accumulation_steps)},
          {"the number of ranks", text(ranks)},
          {"the number of steps", text(total_steps)}} {
  identity.insert({{"seed", text(options.seed)},
                   {"optim", options.optim},
                   {"momentum", text(options.momentum)}});
}

std::string RunState::to_json() const {
  return io::Json{{"step", step},
                  {"epoch", epoch},
                  {"next_row", next_row},
                  {"unlogged_loss", unlogged_loss},
                  {"unlogged_steps", unlogged_steps},
                  {"last_logged", last_logged},
                  {"identity", identity},
                  {"tuning", tuning}}
      .dump(2);
}

std::vector<std::string> RunState::resume(const std::string& json,
                                          const std::filesystem::path& source) try {
  const auto saved = io::parse_json<io::Json>(json, source);
  if (const auto changes = differences(saved.at("identity"), identity); !changes.empty()) {
    fail("{}: cannot resume, because {}", source, fmt::join(changes, "; "));
  }
  step = saved.at("step");
  epoch = saved.at("epoch");
  next_row = saved.at("next_row");
  unlogged_loss = saved.at("unlogged_loss");
  unlogged_steps = saved.at("unlogged_steps");
  last_logged = saved.at("last_logged");
  // A setting may have been part of the identity when the checkpoint was written.
  Settings before = saved.at("tuning");
  before.merge(saved.at("identity").get<Settings>());
  return differences(before, tuning);
} catch (const io::Json::exception& error) {
  fail("{}: the training loop's state is malformed: {}", source, error.what());
}

}  // namespace tapegrad::train
