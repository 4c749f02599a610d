#include "tapegrad/io/tokenizer.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/hub.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"
#include "tokenizer/edited_files.h"
#include "tokenizer/pipeline.h"
#include "tokenizer/saved_files.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// Those of the tokenizer in `folder`; none if no tokenizer loads from there.
TokenizerFiles files_of_tokenizer_in(const fs::path& folder) try {
  return Tokenizer::from_pretrained(folder).files();
} catch (const Error&) {
  return {};
}

/// Takes one text through the pipeline.
class Run {
 public:
  /// Stops after the word that passes `enough` tokens.
  Run(const Pipeline& pipeline, std::string_view text, int64_t enough)
      : pipeline_(pipeline), text_(text), enough_(enough) {}

  Tokens tokens() && {
    for (const auto& [raw, id, token] : pipeline_.verbatim_tokens.split(text_)) {
      if (!add_normalized(pipeline_.normalizer.apply(raw, raw.data() - text_.data()))) break;
      if (id)
        add_whole(*id, {token.data() - text_.data(), std::to_address(token.end()) - text_.data()});
    }
    return std::move(tokens_);
  }

 private:
  bool add_normalized(TracedView normalized) {
    for (const auto& [plain, id, token] : pipeline_.normalized_tokens.split(normalized.text)) {
      const auto use = [this](TracedView word) { return add_word(word); };
      if (!pipeline_.pre_tokenizer.split(normalized.of(plain), use)) return false;
      if (id) add_whole(*id, span_of(normalized.of(token).origins));
    }
    return true;
  }

  bool add_word(TracedView word) {
    pieces_.clear();
    std::visit([&](const auto& model) { model.encode(word.text, pipeline_.vocabulary, pieces_); },
               pipeline_.model);
    for (const auto [id, length] : pieces_) {
      add(id, span_of(word.origins.first(length)));
      word.origins = word.origins.subspan(length);
    }
    ++word_;
    return std::ssize(tokens_.ids) <= enough_;
  }

  void add_whole(int32_t id, Span span) {
    add(id, span);
    ++word_;
  }

  void add(int32_t id, Span span) {
    if (pipeline_.templates.trims_offsets) {
      while (span.begin < span.end && text_[span.begin] == ' ') ++span.begin;
      while (span.begin < span.end && text_[span.end - 1] == ' ') --span.end;
    }
    tokens_.ids.push_back(id);
    tokens_.offsets.push_back(span);
    tokens_.words.push_back(word_);
  }

  Span span_of(std::span<const uint32_t> origins) const {
    std::string_view rest = text_.substr(origins.back());
    take_code_point(rest);
    return {origins.front(), rest.data() - text_.data()};
  }

  const Pipeline& pipeline_;
  std::string_view text_;
  int64_t enough_;
  std::vector<Piece> pieces_;
  int32_t word_ = 0;
  Tokens tokens_;
};

}  // namespace

struct Tokenizer::State {
  Pipeline pipeline;
  TokenizerFiles files;
  fs::path folder;
};

Tokenizer Tokenizer::from_pretrained(const std::string& name_or_path) {
  const fs::path folder = resolve_model(name_or_path, {.parts = {ModelPart::kTokenizer}});
  auto state = std::make_shared<State>();
  const TokenizerFiles files = read_tokenizer_files(folder);
  state->folder = folder;
  state->pipeline = load_pipeline(files, folder);
  state->files = files_to_save(files, state->pipeline);
  return Tokenizer(std::move(state));
}

Tokenizer Tokenizer::for_speech(const std::string& language, const std::string& task) const {
  require(token_to_id("<|startoftranscript|>").has_value(),
          "only Whisper's tokenizer has a language and a task");
  return with_settings(Json{{"language", language}, {"task", task}}.dump());
}

Tokenizer Tokenizer::with_settings(const std::string& json) const {
  return with_files(files_with_settings(files(), json));
}

Tokenizer Tokenizer::with_tokens(const std::vector<std::string>& tokens, bool special) const {
  return with_files(files_with_tokens(files(), state_->pipeline, tokens, special));
}

Tokenizer Tokenizer::with_files(TokenizerFiles files) const {
  auto state = std::make_shared<State>(State{.files = std::move(files), .folder = folder()});
  state->pipeline = load_pipeline(state->files, state->folder);
  return Tokenizer(std::move(state));
}

Tokenizer Tokenizer::without_special_tokens() const {
  Tokenizer bare = *this;
  bare.adds_special_tokens_ = false;
  return bare;
}

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           int64_t max_length) const {
  if (!pair) return frame(tokenize(text, max_length).ids, {}, max_length);
  const auto [first, second] = tokenize_pair(text, *pair, max_length);
  return frame(first.ids, second.ids, max_length);
}

Tokens Tokenizer::tokenize(std::string_view text, int64_t enough) const {
  require(is_valid_utf8(text), "cannot tokenize a text that is not UTF-8");
  require(text.size() < INT32_MAX, "cannot tokenize a text of {} bytes", text.size());
  // The start of a long text will do, if it is cut well after the last token that is wanted.
  constexpr int64_t kMarginBytes = 1 << 14;
  for (size_t size = 4 * kMarginBytes; enough < kNoLimit && size < text.size(); size *= 4) {
    size_t cut = size;
    while (is_continuation_byte(text[cut])) --cut;
    Tokens tokens = Run(state_->pipeline, text.substr(0, cut), enough).tokens();
    if (std::ssize(tokens.ids) > enough &&
        tokens.offsets[enough].end + kMarginBytes < static_cast<int64_t>(cut)) {
      return tokens;
    }
  }
  return Run(state_->pipeline, text, enough).tokens();
}

Tokens Tokenizer::tokenize_words(std::span<const std::string> words) const {
  const PreTokenizer& splitter = state_->pipeline.pre_tokenizer;
  require(splitter.kind != PreTokenizer::Kind::kByteLevel || splitter.adds_prefix_space,
          "a byte-level tokenizer would run split words together; load it with add_prefix_space");
  Tokens all;
  for (size_t word = 0; word < words.size(); ++word) {
    const Tokens own = tokenize(words[word]);
    all.ids.insert(all.ids.end(), own.ids.begin(), own.ids.end());
    all.offsets.insert(all.offsets.end(), own.offsets.begin(), own.offsets.end());
    all.words.resize(all.ids.size(), static_cast<int32_t>(word));
  }
  return all;
}

std::pair<Tokens, Tokens> Tokenizer::tokenize_pair(std::string_view first, std::string_view second,
                                                   int64_t max_length) const {
  // An odd token goes to the longer text, so go on until one is whole. Of two enormous ones, the
  // longer in bytes is taken for that.
  constexpr int64_t kEnormous = 1 << 18;
  for (int64_t enough = std::max<int64_t>(max_length, 1);; enough *= 8) {
    std::pair tokens(tokenize(first, enough), tokenize(second, enough));
    if (std::min(std::ssize(tokens.first.ids), std::ssize(tokens.second.ids)) <= enough)
      return tokens;
    if (enough < kEnormous) continue;
    (first.size() > second.size() ? tokens.second : tokens.first).ids.resize(enough);
    return tokens;
  }
}

Encoding Tokenizer::frame(std::span<const int32_t> first,
                          std::optional<std::span<const int32_t>> second, int64_t max_length,
                          Truncation truncation) const {
  const Templates& templates = state_->pipeline.templates;
  std::vector<Slot> slots = second ? templates.pair : templates.single;
  if (!adds_special_tokens_)
    std::erase_if(slots, [](const Slot& slot) { return slot.kind == Slot::Kind::kSpecialToken; });
  return fill_template(slots, first, second.value_or(std::span<const int32_t>()), max_length,
                       truncation);
}

int64_t Tokenizer::special_count(bool pair) const {
  if (!adds_special_tokens_) return 0;
  const Templates& templates = state_->pipeline.templates;
  return std::ranges::count(pair ? templates.pair : templates.single, Slot::Kind::kSpecialToken,
                            &Slot::kind);
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::string text;
  for (const int32_t id : ids) {
    std::visit([&](const auto& model) { model.decode(id_to_token(id), text); },
               state_->pipeline.model);
  }
  return text;
}

std::optional<int32_t> Tokenizer::special_id(std::string_view role) const {
  const auto& ids = state_->pipeline.ids_by_role;
  const auto found = ids.find(role);
  return found == ids.end() ? std::nullopt : std::optional(found->second);
}

std::vector<int32_t> Tokenizer::all_special_ids() const {
  std::vector<int32_t> ids;
  for (const auto& [id, is_marked] : state_->pipeline.added_ids) {
    if (is_marked || is_special(id)) ids.push_back(id);
  }
  return ids;
}

bool Tokenizer::is_special(int32_t id) const { return state_->pipeline.special_ids.contains(id); }

int64_t Tokenizer::vocab_size() const { return state_->pipeline.vocabulary.size(); }

std::optional<int64_t> Tokenizer::model_max_length() const {
  return state_->pipeline.model_max_length;
}

std::optional<int32_t> Tokenizer::token_to_id(std::string_view token) const {
  return state_->pipeline.vocabulary.find(token);
}

const std::string& Tokenizer::id_to_token(int64_t id) const {
  require<IndexError>(id >= 0 && id < vocab_size(), "token id {} is outside the vocabulary of {}",
                      id, vocab_size());
  return state_->pipeline.vocabulary.token(static_cast<int32_t>(id));
}

const fs::path& Tokenizer::folder() const { return state_->folder; }

const TokenizerFiles& Tokenizer::files() const { return state_->files; }

std::vector<std::string> Tokenizer::conflicts_in(const fs::path& folder) const {
  return conflicting_files(files(), folder);
}

void Tokenizer::save_pretrained(const fs::path& folder) const {
  const FolderUpdate update(folder);
  save(update);
  update.commit();
}

void Tokenizer::save(const FolderUpdate& update, bool may_remove_conflicts) const {
  const TokenizerFiles earlier = files_of_tokenizer_in(update.folder());
  for (const std::string& name : conflicts_in(update.folder())) {
    require(may_remove_conflicts || earlier.contains(name),
            "{} would be loaded as part of the tokenizer; move it, or save to another folder",
            update.folder() / name);
    update.remove(name);
  }
  for (const auto& [name, content] : earlier) {
    if (!files().contains(name)) update.remove(name);
  }
  for (const auto& [name, content] : files()) write_file(update / name, content);
}

}  // namespace tapegrad::io
