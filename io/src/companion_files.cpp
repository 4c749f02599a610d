#include "tapegrad/io/companion_files.h"

#include <algorithm>

#include "companion_names.h"
#include "file.h"
#include "hub/cache.h"
#include "tapegrad/core/error.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/json.h"
#include "tensors/model_weights.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// Nothing if it is not a list of modules: other programs have a modules.json too.
std::optional<Json> read_modules(const fs::path& file) try {
  Json modules = read_json(file);
  const auto is_module = [](const Json& module) {
    return module.contains("type") && module["type"].is_string() && module.contains("path") &&
           module["path"].is_string();
  };
  if (!modules.is_array() || !std::ranges::all_of(modules, is_module)) return std::nullopt;
  return modules;
} catch (const ValueError&) {
  return std::nullopt;
}

}  // namespace

bool is_license(const std::string& name) { return std::ranges::count(kLicenseFiles, name) > 0; }

void for_each_companion_file(const fs::path& folder,
                             const std::function<bool(const std::string&)>& provide) {
  std::ranges::for_each(kLicenseFiles, provide);
  provide(kSentenceSettingsFile);
  if (!provide(kModulesFile)) return;
  for (const char* name : kEncoderSettingsFiles) {
    if (provide(name)) break;
  }
  for (const Json& module : read_modules(folder / kModulesFile).value_or(Json())) {
    const std::string type = module["type"];
    const std::string path = module["path"];
    if (!is_plain_name(path)) continue;  // The encoder's is empty, and none may lead outside.
    provide(path + '/' + kModelConfigFile);
    if (type.ends_with(".Pooling") || type.ends_with(".Normalize")) continue;
    for (const WeightsFormat& format : kWeightsFormats) {
      if (provide(path + '/' + format.file)) break;
    }
  }
}

CompanionFiles CompanionFiles::read(const fs::path& folder) {
  CompanionFiles companions;
  for_each_companion_file(folder, [&](const std::string& name) {
    std::error_code absent;
    if (!fs::is_regular_file(folder / name, absent)) return false;
    if (name == kModulesFile && !read_modules(folder / name)) return false;
    companions.files[name] = read_json_text(folder / name);
    return true;
  });
  return companions;
}

void CompanionFiles::drop_sentence_files() {
  std::erase_if(files, [](const auto& file) { return !is_license(file.first); });
}

void CompanionFiles::leave_to_caller(const std::string& file) {
  for (const WeightsFormat& format : kWeightsFormats)
    files.erase(fs::path(file).replace_filename(format.file));
  files[file] = "";
}

void CompanionFiles::save(const FolderUpdate& update) const {
  for (const auto& [name, content] : files) {
    if (!is_license(name) || !file_exists(update.folder() / name))
      write_file(update / name, content);
  }
  if (files.contains(kModulesFile)) remove_others(update);
}

void CompanionFiles::remove_others(const FolderUpdate& update) const {
  for (const auto& [name, content] : read(update.folder()).files) {
    if (!is_license(name) && !files.contains(name)) update.remove(name);
  }
}

}  // namespace tapegrad::io
