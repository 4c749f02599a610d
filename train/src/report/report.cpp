#include "report/report.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/digest.h"

namespace tapegrad::train {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSealOpening = "\n<!-- tapegrad wrote the above (";

/// The digest tells whether the card has been edited since.
std::string sealed(const std::string& card) {
  io::Digest digest(io::Digest::Algorithm::kSha256);
  digest.add(card);
  return fmt::format("{}{}{:.16}), and renews it while it is unedited. Notes below stay. -->\n",
                     card, kSealOpening, digest.finish());
}

/// What follows our part of a card; nothing if no part of it may be replaced.
std::optional<std::string> notes_in(const std::string& file, bool may_overwrite) {
  const std::string ours = sealed(file.substr(0, file.find(kSealOpening)));
  if (file.starts_with(ours)) return file.substr(ours.size());
  // A card from before seals may have been edited anywhere.
  constexpr std::string_view kEnding = "Transformers loads the folder too.\n";
  const size_t end = file.find(kEnding, file.find(kGeneratedMark));
  if (!may_overwrite || end == std::string::npos) return std::nullopt;
  return file.substr(end + kEnding.size());
}

}  // namespace

std::string nothing_was_measured() {
  return fmt::format(
      "Nothing was measured: the training loss does not show how good the model is. For scores "
      "and mistakes, give {}, or hold out some rows with {} 0.1",
      "validation_file"_option, "validation_split"_option);
}

void write_reports(const RunSummary& run, const models::EncoderModel& model,
                   const models::Notify& notify) {
  const OutputOptions& output = run.options.output;
  const auto leave = [&](const fs::path& file) {
    if (!notify) return;
    notify(fmt::format(
        "{} was not written by tapegrad, or may have been edited, and stays as it is", file));
  };

  const fs::path card = output.output_dir / kModelCardFile;
  const auto notes = exists(card) ? notes_in(io::read_file(card), output.overwrite_output_dir) : "";
  notes ? io::write_file(card, sealed(model_card(run, model)) + *notes) : leave(card);

  const fs::path page = output.output_dir / kReportFile;
  const bool is_ours =
      !exists(page) || io::read_file(page).find(kGeneratedMark) != std::string::npos;
  is_ours ? io::write_file(page, report_page(run, model, Audience::kPublic)) : leave(page);

  if (!run.options.report_file.empty()) {
    io::write_file(run.options.report_file, report_page(run, model, Audience::kOwner));
  }
}

std::vector<std::pair<std::string, std::string>> recipe_of(const RunSummary& run,
                                                           const models::EncoderModel& model) {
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
      {"longest input",
       fmt::format("{} tokens", model.config().finetuning.max_seq_length.value_or(0))},
      {"optimizer", fmt::format("{}, weight decay {}", training.optim, training.weight_decay)},
      {"learning rate",
       fmt::format("{}, {}, warm-up {}", *training.learning_rate, training.lr_scheduler_type,
                   training.warmup_steps.value_or(0) + *training.warmup_ratio)},
      {"trained parameters", fmt::format("{} of {}", trained, all)},
      {"precision", std::string(to_string(run.result.precision))},
      {"seed", fmt::to_string(training.seed)}};
  if (run.options.group.size() > 1)
    recipe.emplace_back("processes", fmt::to_string(run.options.group.size()));
  const tasks::TaskOptions& task = run.options.task_options;
  if (task.losses.loss) recipe.emplace_back("loss", *task.losses.loss);
  if (const auto& teacher = task.losses.teacher_model_name_or_path)
    recipe.emplace_back("teacher", fs::exists(*teacher) ? "a local model" : "a model from the hub");
  if (run.options.label_smoothing_factor > 0)
    recipe.emplace_back("label smoothing", fmt::to_string(run.options.label_smoothing_factor));
  if (run.options.head_temperature)
    recipe.emplace_back("temperature", fmt::to_string(*run.options.head_temperature));
  if (run.options.lora_rank)
    recipe.emplace_back("LoRA rank", fmt::to_string(*run.options.lora_rank));
  if (run.result.best_step)
    recipe.emplace_back("weights of step", fmt::to_string(*run.result.best_step));
  return recipe;
}

}  // namespace tapegrad::train
