#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>

#include "tapegrad/io/folder_update.h"

namespace tapegrad::io {

constexpr const char* kModulesFile = "modules.json";
constexpr const char* kSentenceSettingsFile = "config_sentence_transformers.json";
/// sentence-transformers reads the first of these that exists.
inline constexpr std::array kEncoderSettingsFiles{
    "sentence_bert_config.json",       "sentence_roberta_config.json",
    "sentence_distilbert_config.json", "sentence_camembert_config.json",
    "sentence_albert_config.json",     "sentence_xlm-roberta_config.json",
    "sentence_xlnet_config.json"};

bool is_license(const std::string& name);

/// What a model folder holds besides its config, weights and tokenizer, and is saved with them: its
/// license, and the settings and modules of sentence-transformers.
struct CompanionFiles {
  /// The content of each, by its path within the folder.
  std::map<std::string, std::string> files;

  static CompanionFiles read(const std::filesystem::path& folder);

  /// Leaves only the license.
  void drop_sentence_files();
  /// Replaces a module's weights, in any format, by an empty `file` that the caller will write.
  void leave_to_caller(const std::string& file);

  /// A license that the folder already has stays. If there are modules, they replace the folder's.
  void save(const FolderUpdate& update) const;
  /// Removes the sentence-transformers files that the folder has and these lack.
  void remove_others(const FolderUpdate& update) const;
};

}  // namespace tapegrad::io
