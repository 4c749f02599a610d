#include "tokenizer/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tokenizer/classes.h"
#include "tokenizer/file_names.h"
#include "tokenizer/model_files.h"
#include "tokenizer/sentencepiece.h"
#include "tokenizer/setting.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

struct AddedToken {
  std::string content;
  /// Where a file states one.
  std::optional<int32_t> id;
  bool normalized = false;
  bool lstrip = false;
  bool rstrip = false;
  bool single_word = false;
  bool special = false;
};

/// Either a string, or an object with the content and its options.
AddedToken parse_added_token(const Setting& token, std::optional<int32_t> id = {}) {
  if (!token.is_object()) return {token.text(), id};
  return {token["content"].text(),
          id,
          token["normalized"].flag_or(false),
          token["lstrip"].flag_or(false),
          token["rstrip"].flag_or(false),
          token["single_word"].flag_or(false),
          token["special"].flag_or(false)};
}

bool names_class(const Setting& name, const TokenizerClass& kind) {
  return name.text() == kind.name || name.text() == fmt::format("{}Fast", kind.name);
}

/// Transformers takes the side from tokenizer.json where tokenizer_config.json names none.
void require_right_side(const Setting& side, const Setting& direction) {
  if (side) {
    side.require_one_of({"right"});
  } else if (direction) {
    direction.require_one_of({"Right"});
  }
}

/// Builds a Pipeline from the several files, of several ages, in which Transformers keeps one.
class Loader {
 public:
  Loader(const TokenizerFiles& files, const fs::path& folder)
      : files_(files),
        folder_(folder),
        config_(open(kTokenizerConfigFile)),
        special_tokens_(open(kSpecialTokensFile)) {}

  Pipeline load() && {
    const Setting description = open(kPipelineFile);
    if (description) {
      read_description(description, pipeline_);
    } else if (files_.contains(kVocabularyFile)) {
      read_word_list(files_.at(kVocabularyFile), folder_ / kVocabularyFile,
                     special_token("unk_token"), pipeline_);
    } else if (files_.contains(kBytePairVocabularyFile) && files_.contains(kMergesFile)) {
      read_byte_pairs(open(kBytePairVocabularyFile), files_.at(kMergesFile), folder_ / kMergesFile,
                      pipeline_);
    } else {
      control_tokens_ =
          read_sentencepiece(files_.at(kDebertaVocabularyFile), folder_ / kDebertaVocabularyFile,
                             config_["do_lower_case"].flag_or(false), pipeline_);
    }
    class_ = &choose_class();
    require(description || algorithm() != Algorithm::kUnigram || class_->reads_spm_model,
            "{}: {} is read only for a DebertaV2Tokenizer; this tokenizer needs a {}", folder_,
            kDebertaVocabularyFile, kPipelineFile);
    if (!config_["tokenizer_class"]) {
      pipeline_.implied_class =
          class_name() ? class_name().text()
                       : std::string(has_model_type(class_->implied_by) ? class_->name : "");
    }
    apply_config(description);
    read_added_tokens(description["added_tokens"]);

    for (const char* key : kSpecialTokenKeys) {
      // Whisper's vocabulary has the empty string as a token.
      const std::string token = special_token(key);
      if (const auto id = pipeline_.vocabulary.find(token); id && !token.empty())
        pipeline_.ids_by_role[key] = *id;
    }
    Templates& templates = pipeline_.templates = read_templates(description);
    templates.trims_offsets = templates.trims_offsets && config_["trim_offsets"].flag_or(true);
    return std::move(pipeline_);
  }

 private:
  /// Absent if the file is.
  Setting open(const std::string& name) const {
    const auto file = files_.find(name);
    return file == files_.end() ? Setting(folder_ / name) : Setting(folder_ / name, file->second);
  }

  const Setting& model_config() const {
    const fs::path path = folder_ / kModelConfigFile;
    if (!model_config_)
      model_config_ = file_exists(path) ? Setting(path, read_json_text(path)) : Setting(path);
    return *model_config_;
  }

  int32_t id_of(const std::string& token) const {
    const std::optional<int32_t> id = pipeline_.vocabulary.find(token);
    require(id.has_value(), "{}: the tokenizer's vocabulary lacks {}", folder_, token);
    return *id;
  }

  /// A config from before `added_tokens_decoder` misses what was changed after construction.
  Setting special(const std::string& role) const {
    const bool config_decides = config_[role] && config_["added_tokens_decoder"];
    return config_decides || !special_tokens_[role] ? config_[role] : special_tokens_[role];
  }

  Algorithm algorithm() const { return static_cast<Algorithm>(pipeline_.model.index()); }

  std::string special_token(const std::string& key) const {
    if (special(key)) return parse_added_token(special(key)).content;
    const auto* role = std::ranges::find(kSpecialTokenKeys, key);
    return std::string(class_->special_tokens.at(role - kSpecialTokenKeys.begin()));
  }

  Setting class_name() const {
    return config_["tokenizer_class"] ? config_["tokenizer_class"]
                                      : model_config()["tokenizer_class"];
  }

  bool has_model_type(std::string_view wanted) const {
    const Setting type = model_config()["model_type"];
    return type && type.text() == wanted;
  }

  /// The class that the files name or imply, or else the algorithm's default.
  const TokenizerClass& choose_class() const {
    const Setting name = class_name();
    for (const TokenizerClass& kind : kTokenizerClasses) {
      if (kind.algorithm != algorithm()) continue;
      if (name ? names_class(name, kind) : has_model_type(kind.implied_by)) return kind;
    }
    return *std::ranges::find(kTokenizerClasses, algorithm(), &TokenizerClass::algorithm);
  }

  void require_implemented(const Setting& name) const {
    if (!name || names_class(name, *class_)) return;
    std::vector<std::string_view> names;
    for (const TokenizerClass& kind : kTokenizerClasses) {
      if (kind.algorithm == algorithm()) names.push_back(kind.name);
    }
    name.refuse(fmt::to_string(fmt::join(names, ", ")));
  }

  Templates read_templates(const Setting& description) const {
    // Transformers builds Whisper's from the config, whatever tokenizer.json describes.
    if (class_->framing == Framing::kWhisper) {
      std::vector<int32_t> prefix;
      for (const std::string& token : whisper_prefix(config_)) prefix.push_back(id_of(token));
      return Templates::for_whisper(prefix, id_of(special_token("eos_token")));
    }
    if (description) {
      return Templates::parse(description["post_processor"], pipeline_.vocabulary.size());
    }
    if (class_->framing == Framing::kNone) return Templates::plain();
    const auto make =
        class_->framing == Framing::kBert ? Templates::for_bert : Templates::for_roberta;
    return make(id_of(special_token("cls_token")), id_of(special_token("sep_token")));
  }

  void apply_config(const Setting& description) {
    config_["do_basic_tokenize"].require_default(true);
    if (class_->framing == Framing::kNone) config_["add_bos_token"].require_default(false);
    config_["split_by_punct"].require_default(false);
    config_["split_special_tokens"].require_default(false);
    config_["never_split"].for_each([](const std::string&, const Setting& word) { word.refuse(); });
    require_right_side(config_["truncation_side"], description["truncation"]["direction"]);
    require_right_side(config_["padding_side"], description["padding"]["direction"]);

    // "No limit" is written as 1e30.
    if (const Setting limit = config_["model_max_length"]; limit && limit.number() < 1e6) {
      pipeline_.model_max_length = limit.index();
    }

    // Transformers lets these override tokenizer.json, except in its generic class.
    const Setting name = class_name();
    const bool is_generic =
        name && (name.text() == "PreTrainedTokenizerFast" || name.text() == "TokenizersBackend");
    if (description && is_generic) return;
    require_implemented(name);
    if (algorithm() != Algorithm::kWordPiece) {
      bool& adds_space = pipeline_.pre_tokenizer.adds_prefix_space;
      adds_space = config_["add_prefix_space"].flag_or(adds_space);
      return;
    }
    BertNormalizer& normalizer = pipeline_.normalizer.bert;
    normalizer.lowercase = config_["do_lower_case"].flag_or(normalizer.lowercase);
    normalizer.handle_chinese_chars =
        config_["tokenize_chinese_chars"].flag_or(normalizer.handle_chinese_chars);
    if (config_.mentions("strip_accents")) {
      normalizer.strip_accents = config_["strip_accents"].optional_flag();
    }
  }

  std::vector<AddedToken> special_tokens() const {
    std::vector<AddedToken> tokens;
    for (const char* key : kSpecialTokenKeys) {
      const std::string content = special_token(key);
      if (special(key)) {
        tokens.push_back(parse_added_token(special(key)));
      } else if (!content.empty() &&
                 (class_->reads_spm_model || pipeline_.vocabulary.find(content))) {
        // RoBERTa's mask stands for a word, and so includes the space before it.
        tokens.push_back({.content = content, .lstrip = content == "<mask>"});
      }
    }
    for (const std::string& content : control_tokens_) tokens.push_back({content});
    for (const char* list : {"additional_special_tokens", "extra_special_tokens"}) {
      for (const Setting& file : {config_, special_tokens_}) {
        file[list].for_each([&](const std::string&, const Setting& token) {
          tokens.push_back(parse_added_token(token));
        });
      }
    }
    return tokens;
  }

  /// The files repeat one another. Whichever names a token first decides its options.
  void read_added_tokens(const Setting& described) {
    std::vector<AddedToken> tokens;
    described.for_each([&](const std::string&, const Setting& token) {
      tokens.push_back(parse_added_token(token, token["id"].index()));
    });
    config_["added_tokens_decoder"].for_each([&](const std::string& id, const Setting& token) {
      int32_t number = -1;
      const char* const end = id.data() + id.size();
      require(std::from_chars(id.data(), end, number).ptr == end && number >= 0,
              "the tokenizer's added_tokens_decoder has the key \"{}\", which is not an id", id);
      tokens.push_back(parse_added_token(token, number));
    });
    const std::vector<AddedToken> specials = special_tokens();
    open(kAddedTokensFile).for_each([&](const std::string& content, const Setting& id) {
      const bool is_special = std::ranges::count(specials, content, &AddedToken::content) > 0;
      tokens.push_back({content, id.index(), /*normalized=*/!is_special});
    });
    std::ranges::stable_sort(tokens, {}, &AddedToken::id);
    tokens.insert(tokens.end(), specials.begin(), specials.end());

    std::set<std::string> seen;
    for (const AddedToken& token : tokens) {
      const int32_t id = enter(token);
      if (!seen.insert(token.content).second) continue;
      pipeline_.added_ids[id] = token.special;
      AddedTokens& added =
          token.normalized ? pipeline_.normalized_tokens : pipeline_.verbatim_tokens;
      added.add({token.normalized ? pipeline_.normalizer.apply(token.content).text : token.content,
                 id, token.lstrip, token.rstrip, token.single_word});
    }
    for (const AddedToken& token : specials) pipeline_.special_ids.insert(id_of(token.content));
  }

  int32_t enter(const AddedToken& token) {
    Vocabulary& vocabulary = pipeline_.vocabulary;
    const int32_t id = vocabulary.find(token.content).value_or(vocabulary.size());
    require(token.id.value_or(id) == id,
            "{}: the added token {} is listed with id {}, but the vocabulary makes it {}", folder_,
            token.content, token.id.value_or(id), id);
    vocabulary.enter(token.content, id);
    return id;
  }

  const TokenizerFiles& files_;
  const fs::path& folder_;
  Setting config_;
  Setting special_tokens_;
  Pipeline pipeline_;
  std::vector<std::string> control_tokens_;
  mutable std::optional<Setting> model_config_;
  const TokenizerClass* class_ = kTokenizerClasses.data();
};

}  // namespace

Pipeline load_pipeline(const TokenizerFiles& files, const fs::path& folder) {
  return Loader(files, folder).load();
}

}  // namespace tapegrad::io
