#include "tokenizer/edited_files.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

/// Sorted, since an object that keeps its order is slow to parse for a vocabulary.
void edit_file(TokenizerFiles& files, const char* name,
               const std::function<void(SortedJson&)>& edit) {
  std::string& text = files.try_emplace(name, "{}").first->second;
  auto content = parse_json<SortedJson>(text, name);
  edit(content);
  text = content.dump(2) + '\n';
}

SortedJson entry_for(const std::string& token, bool special) {
  return {{"content", token}, {"lstrip", false},      {"normalized", !special},
          {"rstrip", false},  {"single_word", false}, {"special", special}};
}

}  // namespace

TokenizerFiles files_with_settings(TokenizerFiles files, const std::string& json) {
  const auto settings = parse_json<SortedJson>(json, "the settings");
  edit_file(files, kTokenizerConfigFile, [&](SortedJson& config) { config.update(settings); });
  // These two files can overrule that one.
  for (const auto& [key, value] : settings.items()) {
    if (key.ends_with("_token") && files.contains(kSpecialTokensFile)) {
      edit_file(files, kSpecialTokensFile, [&](SortedJson& roles) { roles[key] = value; });
    } else if (key == "add_prefix_space" && files.contains(kPipelineFile)) {
      edit_file(files, kPipelineFile, [&](SortedJson& description) {
        SortedJson& splitter = description["pre_tokenizer"];
        if (splitter.contains(key)) splitter[key] = value;
      });
    }
  }
  return files;
}

TokenizerFiles files_with_tokens(TokenizerFiles files, const Pipeline& pipeline,
                                 const std::vector<std::string>& tokens, bool special) {
  std::map<int32_t, std::string> added;
  std::set<std::string> seen;
  int32_t next_id = pipeline.vocabulary.size();
  for (const std::string& token : tokens) {
    require(!token.empty() && is_valid_utf8(token), "cannot add the token {:?}", token);
    const std::optional<int32_t> known = pipeline.vocabulary.find(token);
    if (!seen.insert(token).second || (known && pipeline.added_ids.contains(*known))) continue;
    added[known ? *known : next_id++] = token;
  }
  if (added.empty()) return files;

  edit_file(files, kTokenizerConfigFile, [&](SortedJson& config) {
    const char* const list =
        config.contains("extra_special_tokens") && config["extra_special_tokens"].is_array()
            ? "extra_special_tokens"
            : "additional_special_tokens";
    for (const auto& [id, token] : added) {
      if (special) config[list].push_back(token);
      // Transformers reads the other files' lists only if the config has none.
      if (config.contains("added_tokens_decoder"))
        config["added_tokens_decoder"][std::to_string(id)] = entry_for(token, special);
    }
  });
  if (files.contains(kPipelineFile)) {
    edit_file(files, kPipelineFile, [&](SortedJson& description) {
      for (const auto& [id, token] : added) {
        description["added_tokens"].push_back(entry_for(token, special));
        description["added_tokens"].back()["id"] = id;
      }
    });
    return files;
  }
  edit_file(files, kAddedTokensFile, [&](SortedJson& ids) {
    // A token that only the config names would otherwise come after the new ones.
    for (const auto& [id, is_marked] : pipeline.added_ids) ids[pipeline.vocabulary.token(id)] = id;
    for (const auto& [id, token] : added) ids[token] = id;
  });
  return files;
}

}  // namespace tapegrad::io
