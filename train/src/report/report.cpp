#include "report/report.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"

namespace tapegrad::train {

void write_report(const RunSummary& run, const models::BertWithHead& model,
                  const std::filesystem::path& folder, const models::Notify& notify) {
  const auto write = [&](const char* name, const std::string& content) {
    const std::filesystem::path file = folder / name;
    if (!exists(file) || io::read_file(file).find(kGeneratedMark) != std::string::npos) {
      io::write_file(file, content);
    } else if (notify) {
      notify(fmt::format("{} was not written by tapegrad, and stays as it is", file));
    }
  };
  write("README.md", model_card(run, model));
  write("report.html", report_page(run, model));
}

std::vector<std::pair<std::string, std::string>> recipe_of(const RunSummary& run,
                                                           const models::BertWithHead& model) {
  const TrainingOptions& training = run.options.training;
  int64_t trained = 0;
  int64_t all = 0;
  for (const Variable& parameter : model.parameters()) {
    all += parameter.numel();
    if (parameter.requires_grad()) trained += parameter.numel();
  }
  std::vector<std::pair<std::string, std::string>> recipe{
      {"training rows", fmt::to_string(run.training_rows)},
      {"steps", fmt::to_string(run.result.steps)},
      {"rows in a step", fmt::to_string(training.rows_per_rank() * run.options.group.size())},
      {"longest input", fmt::format("{} tokens", model.config().max_seq_length.value_or(0))},
      {"optimizer", fmt::format("{}, weight decay {}", training.optim, training.weight_decay)},
      {"learning rate", fmt::format("{}, {}, warm-up {}", training.learning_rate,
                                    training.lr_scheduler_type, training.warmup_ratio)},
      {"trained parameters", fmt::format("{} of {}", trained, all)},
      {"seed", fmt::to_string(training.seed)}};
  if (run.options.group.size() > 1)
    recipe.emplace_back("processes", fmt::to_string(run.options.group.size()));
  if (run.options.lora_rank)
    recipe.emplace_back("LoRA rank", fmt::to_string(*run.options.lora_rank));
  if (run.result.best_step)
    recipe.emplace_back("weights of step", fmt::to_string(*run.result.best_step));
  return recipe;
}

}  // namespace tapegrad::train
