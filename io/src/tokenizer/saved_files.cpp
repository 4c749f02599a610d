#include "tokenizer/saved_files.h"

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

bool lists_the_tokens(const std::string& json, const Vocabulary& vocabulary) {
  const auto ids = SortedJson::parse(json, nullptr, /*allow_exceptions=*/false);
  return ids.contains(vocabulary.token(0)) && ids[vocabulary.token(0)] == 0;
}

/// Loading passes over some files. One that is not this tokenizer's in another form is somebody's
/// own, whatever its name.
void drop_unrelated_files(TokenizerFiles& files, const Pipeline& pipeline) {
  const Vocabulary& vocabulary = pipeline.vocabulary;
  const auto keep_if = [&](const char* name, const auto& is_related) {
    if (files.contains(name) && !is_related(files[name])) files.erase(name);
  };
  const bool has_description = files.contains(kPipelineFile);
  keep_if(kVocabularyFile, [&](const std::string& text) {
    return std::holds_alternative<WordPiece>(pipeline.model) &&
           (!has_description || text.starts_with(vocabulary.token(0)));
  });
  keep_if(kBytePairVocabularyFile, [&](const std::string& text) {
    return std::holds_alternative<BytePairs>(pipeline.model) &&
           (!has_description || lists_the_tokens(text, vocabulary));
  });
  keep_if(kMergesFile, [&](const std::string&) { return files.contains(kBytePairVocabularyFile); });
  keep_if(kSpellingsFile,
          [&](const std::string&) { return vocabulary.find("<|startoftranscript|>").has_value(); });
  keep_if(kSentencePieceFile, [&](const std::string& bytes) {
    return std::holds_alternative<Unigram>(pipeline.model) &&
           bytes.find("<unk>") != std::string::npos;
  });
  keep_if(kDebertaVocabularyFile, [&](const std::string& bytes) {
    return std::holds_alternative<Unigram>(pipeline.model) &&
           bytes.find(vocabulary.token(0)) != std::string::npos;
  });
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
          files.contains(kDebertaVocabularyFile) ||
          (files.contains(kBytePairVocabularyFile) && files.contains(kMergesFile)),
      "{} has no tokenizer: it needs {}, {}, {}, or {} and {}", folder, kPipelineFile,
      kVocabularyFile, kDebertaVocabularyFile, kBytePairVocabularyFile, kMergesFile);
  return files;
}

TokenizerFiles files_to_save(TokenizerFiles files, const Pipeline& pipeline) {
  drop_unrelated_files(files, pipeline);
  const auto loaded =
      SortedJson::parse(files.contains(kTokenizerConfigFile) ? files[kTokenizerConfigFile] : "{}");
  SortedJson config = unusual_settings(pipeline);
  for (const auto& [key, value] : loaded.items()) {
    const bool is_path = value.is_string() && (key.ends_with("_path") || key.ends_with("_file") ||
                                               key.ends_with("_dir"));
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
