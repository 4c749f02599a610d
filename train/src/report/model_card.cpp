#include <fmt/format.h>

#include <cctype>

#include "report/report.h"

namespace tapegrad::train {
namespace {

/// As plain text on one line, whatever Markdown or HTML would make of it.
std::string in_markdown(std::string_view text) {
  std::string plain;
  for (const char byte : escape_controls(text)) {
    const auto code = static_cast<unsigned char>(byte);
    if (code < 0x80 && std::ispunct(code) != 0) plain += '\\';
    plain += code < ' ' ? ' ' : byte;
  }
  return plain;
}

}  // namespace

std::string model_card(const RunSummary& run, const models::EncoderModel& model) {
  constexpr size_t kMaxLabelsShown = 100;
  const std::string& source = run.options.model_name_or_path;
  const tasks::TaskDefinition& task = *run.task;

  std::string card =
      fmt::format("---\nlibrary_name: {}\npipeline_tag: {}\n", task.library, task.pipeline_tag);
  if (run.is_from_hub) {
    const io::HubOptions hub{.revision = run.options.model_revision,
                             .cache_dir = run.options.cache_dir};
    card += fmt::format("base_model: {:?}\n", io::full_hub_name(source, hub));
  }
  card += fmt::format("---\n\n# {}\n\nFine-tuned with tapegrad{}, for the task `{}`.\n",
                      model.config().architecture,
                      run.is_from_hub ? " from " + in_markdown(source) : "", task.name);

  const std::vector<std::string>& labels = model.config().labels;
  if (task.schema.has_classes() && labels.size() <= kMaxLabelsShown) {
    std::vector<std::string> shown(labels.size());
    std::ranges::transform(labels, shown.begin(), in_markdown);
    card += fmt::format("\nLabels: {}\n", fmt::join(shown, ", "));
  }
  if (run.evaluation) {
    const bool has_before = !run.before.empty();
    card += fmt::format("\n## Results\n\n| On {} validation rows |{}\n", run.evaluation->rows,
                        has_before ? " Before training | After |\n|---|---|---|" : " |\n|---|---|");
    for (const auto& [name, value] : run.evaluation->metrics) {
      const std::string before = has_before ? fmt::format(" {:.4g} |", run.before.at(name)) : "";
      card += fmt::format("| {} |{} {:.4g} |\n", name, before, value);
    }
  }
  card += "\n## Training\n\n| Setting | |\n|---|---|\n";
  for (const auto& [name, value] : recipe_of(run, model))
    card += fmt::format("| {} | {} |\n", name, value);
  const bool predicts = task.instead_of_predicting.empty();
  return card + fmt::format(
                    "\n## Use\n\n    bert_finetune {} --model_name_or_path THIS_FOLDER "
                    "--test_file FILE{}\n\n{} loads the folder too.\n",
                    predicts ? "predict" : "embed", predicts ? "" : " --output_file vectors.npy",
                    task.library == "transformers" ? "Transformers" : task.library);
}

}  // namespace tapegrad::train
