#include "tapegrad/io/output_guard.h"

#include <algorithm>

#include "companion_names.h"
#include "file.h"
#include "tapegrad/core/require.h"
#include "tensors/model_weights.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// With the links resolved in as much of it as exists.
fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real.has_filename() ? real : real.parent_path();
}

}  // namespace

void require_outside_hub_cache(const fs::path& output) {
  for (const fs::path& path : {real_path(output), real_path(folder_of(output))}) {
    const auto is_cache = [](const fs::path& model, const fs::path& part) {
      return model.native().starts_with("models--") &&
             (part == "snapshots" || part == "blobs" || part == "refs");
    };
    require(std::adjacent_find(path.begin(), path.end(), is_cache) == path.end(),
            "{} is in the hub cache, whose models would be overwritten; choose another path",
            output);
  }
}

bool is_model_file(const std::string& name) {
  const auto is_among = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  return name.ends_with(".safetensors") || name.starts_with("pytorch_model") ||
         is_among(kVocabularyFiles) || is_among(kTokenizerSettingsFiles) ||
         is_among(kEncoderSettingsFiles) ||
         is_among(std::array{kModelConfigFile, kWeightsFormats[0].index, kModulesFile,
                             kSentenceSettingsFile});
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (!fs::exists(a, error)) return real_path(a) == real_path(b);
  // Nothing is lost by sharing a terminal, a pipe or /dev/null.
  return !fs::is_other(a, error) && fs::equivalent(a, b, error);
}

void OutputGuard::add_input(const fs::path& path, const std::string& role) {
  if (!path.empty()) inputs_.push_back({path == "-" ? "/dev/stdin" : path, role});
}

void OutputGuard::add_model(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) return;
  models_.push_back({folder, is_model_file});
  const auto add = [&](const std::string& name) {
    const bool exists = fs::exists(folder / name, error);
    if (exists) model_files_.push_back({folder / name, "part of the model"});
    return exists;
  };
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (is_model_file(entry.path().filename())) add(entry.path().filename());
  }
  for_each_companion_file(folder, add);
}

void OutputGuard::add_output(const fs::path& path, const std::string& role) {
  if (!path.empty()) outputs_.push_back({path, role});
}

void OutputGuard::add_output_folder(const fs::path& folder, Names is_reserved) {
  if (!folder.empty()) output_folders_.push_back({folder, std::move(is_reserved)});
}

bool OutputGuard::Folder::reserves(const fs::path& file) const {
  return std::ranges::any_of(std::array{file, real_path(file)}, [&](const fs::path& one) {
    return is_reserved(one.filename()) && is_same_file(folder_of(one), path);
  });
}

void OutputGuard::check() const {
  std::vector<Entry> taken = inputs_;
  taken.insert(taken.end(), model_files_.begin(), model_files_.end());
  for (const Entry& output : outputs_) {
    for (const Entry& other : taken) {
      require(!is_same_file(output.path, other.path),
              "{} is {}, and would be overwritten by {}; choose another path", output.path,
              other.role, output.role);
    }
    for (const Folder& model : models_) {
      require(!model.reserves(output.path),
              "{} would be loaded as part of the model; choose another path for {}", output.path,
              output.role);
    }
    require_outside_hub_cache(output.path);
    taken.push_back(output);
  }
  for (const Folder& folder : output_folders_) {
    for (const auto& files : {inputs_, outputs_}) {
      for (const Entry& file : files) {
        require(!folder.reserves(file.path),
                "{} is {}, and would be overwritten by the results in {}; rename it, or choose "
                "another folder",
                file.path, file.role, folder.path);
      }
    }
    require_outside_hub_cache(folder.path);
  }
}

}  // namespace tapegrad::io
