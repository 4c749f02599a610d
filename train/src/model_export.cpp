#include "model_export.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"

namespace tapegrad::train {
namespace {

namespace fs = std::filesystem;

/// Whether a run wrote the folder's config.json, and nobody has since given it a setting that
/// `config` lacks.
bool is_unedited(const fs::path& file, const models::ModelConfig& config) {
  if (!exists(file)) return false;
  auto found = io::SortedJson::parse(io::read_json_text(file), nullptr, /*allow_exceptions=*/false);
  if (!found.contains("tapegrad")) return false;
  // These are ours to change.
  for (const char* key : {"tapegrad", "name_or_path", "sentence_transformers",
                          "sbert_ce_default_activation_function"}) {
    found.erase(key);
  }
  const auto written = io::SortedJson::parse(config.to_json());
  for (const auto& [key, value] : found.items()) {
    if (!written.contains(key) || written[key] != value) return false;
  }
  return true;
}

}  // namespace

void export_model(const tasks::TextTask& task, const OutputOptions& options) {
  const io::FolderUpdate update(options.output_dir);
  const io::CompanionFiles companions = task.companions();
  task.model().save(update, companions);
  task.preprocessor().tokenizer().save(update, options.overwrite_output_dir);
  // Those of the model that is replaced would change this one's results.
  if (options.overwrite_output_dir && !companions.files.contains(io::kModulesFile))
    companions.remove_others(update);
  update.commit();
}

void require_lossless_export(const tasks::TextTask& task, const OutputOptions& options) {
  io::CompanionFiles written = task.companions();  // It throws if they could not be saved.
  if (options.overwrite_output_dir) return;
  const fs::path& folder = options.output_dir;
  io::finish_folder_update(folder);
  const auto refuse_unless = [&](bool is_ours, const std::string& name) {
    require(is_ours,
            "{} is not as this run wrote it, and would be lost; move it, or pass "
            "{}",
            folder / name, "overwrite_output_dir"_option);
  };
  for (const char* name : {"config.json", "model.safetensors"}) {
    refuse_unless(!exists(folder / name) || is_unedited(folder / "config.json", task.config()),
                  name);
  }

  const io::Tokenizer& tokenizer = task.preprocessor().tokenizer();
  for (const std::string& name : tokenizer.conflicts_in(folder)) refuse_unless(false, name);

  if (written.files.contains(io::kModulesFile)) {  // Then any others are removed.
    for (const auto& [name, content] : io::CompanionFiles::read(folder).files) {
      written.files.try_emplace(name);
    }
  }
  for (const auto& [name, weights] : task.model().module_files()) {
    refuse_unless(!exists(folder / name) || exists(folder / "config.json"), name);
    written.files.erase(name);  // They are trained, like model.safetensors.
  }
  written.files.insert(tokenizer.files().begin(), tokenizer.files().end());
  for (const auto& [name, content] : written.files) {
    if (io::is_license(name) || !exists(folder / name)) continue;
    const std::string found = io::read_file(folder / name);
    const fs::path source = tokenizer.folder() / name;
    refuse_unless(found == content || (exists(source) && found == io::read_file(source)), name);
  }
}

}  // namespace tapegrad::train
