#include "tokenizer/saved_files.h"

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// A file that only another kind of tokenizer has is somebody's own, whatever its name.
void drop_unrelated_files(TokenizerFiles& files, const Pipeline& pipeline) {
  if (!std::holds_alternative<WordPiece>(pipeline.model)) files.erase(kVocabularyFile);
  if (!std::holds_alternative<Unigram>(pipeline.model)) files.erase(kSentencePieceFile);
  if (std::holds_alternative<BytePairs>(pipeline.model)) return;
  for (const char* name : {kBytePairVocabularyFile, kMergesFile, kSpellingsFile}) files.erase(name);
}

/// Where its config is silent, Transformers takes its class's default, and we take tokenizer.json.
SortedJson unusual_settings(const Pipeline& pipeline) {
  SortedJson settings = SortedJson::object();
  if (!pipeline.implied_class.empty()) settings["tokenizer_class"] = pipeline.implied_class;
  if (std::holds_alternative<WordPiece>(pipeline.model)) {
    const BertNormalizer& normalizer = pipeline.normalizer.bert;
    if (!normalizer.lowercase) settings["do_lower_case"] = false;
    if (!normalizer.handle_chinese_chars) settings["tokenize_chinese_chars"] = false;
    if (normalizer.strip_accents) settings["strip_accents"] = *normalizer.strip_accents;
  } else if (const bool adds_space = pipeline.pre_tokenizer.adds_prefix_space;
             adds_space != std::holds_alternative<Unigram>(pipeline.model)) {
    settings["add_prefix_space"] = adds_space;
  }
  return settings;
}

}  // namespace

TokenizerFiles read_tokenizer_files(const fs::path& folder) {
  TokenizerFiles files;
  const auto read = [&](const char* name) {
    if (file_exists(folder / name)) files[name] = read_json_text(folder / name);
  };
  std::ranges::for_each(kTokenizerSettingsFiles, read);
  std::ranges::for_each(kVocabularyFiles, read);
  require<FileNotFoundError>(
      files.contains(kPipelineFile) || files.contains(kVocabularyFile) ||
          (files.contains(kBytePairVocabularyFile) && files.contains(kMergesFile)),
      "{} has no tokenizer: it needs {}, {}, or {} and {}", folder, kPipelineFile, kVocabularyFile,
      kBytePairVocabularyFile, kMergesFile);
  return files;
}

TokenizerFiles files_to_save(TokenizerFiles files, const Pipeline& pipeline) {
  drop_unrelated_files(files, pipeline);
  const auto loaded =
      SortedJson::parse(files.contains(kTokenizerConfigFile) ? files[kTokenizerConfigFile] : "{}");
  SortedJson config = unusual_settings(pipeline);
  for (const auto& [key, value] : loaded.items()) {
    const bool is_path =
        value.is_string() && (key.ends_with("name_or_path") || key.ends_with("_file"));
    if (!is_path && !(value.is_null() && config.contains(key))) config[key] = value;
  }
  if (config != loaded) files[kTokenizerConfigFile] = config.dump(2) + '\n';
  return files;
}

std::vector<std::string> conflicting_files(const TokenizerFiles& saved, const fs::path& folder) {
  std::vector<std::string> names{kPipelineFile, kTokenizerConfigFile, kSpecialTokensFile,
                                 kAddedTokensFile};
  if (!saved.contains(kPipelineFile)) names.emplace_back(kVocabularyFile);
  std::erase_if(names, [&](const std::string& name) {
    return saved.contains(name) || !file_exists(folder / name);
  });
  return names;
}

}  // namespace tapegrad::io
