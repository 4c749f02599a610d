#include "tapegrad/io/tokenizer.h"

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/hub.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"
#include "tokenizer/file_names.h"
#include "tokenizer/pipeline.h"
#include "tokenizer/pre_tokenizer.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> all_file_names() {
  std::vector<std::string> names(kTokenizerSettingsFiles.begin(), kTokenizerSettingsFiles.end());
  names.insert(names.end(), {kPipelineFile, kVocabularyFile});
  return names;
}

/// Stops after the word that reaches `max_length`, as `tokenizers` does. Besides saving time, that
/// decides which of two overlong texts counts as the longer when they are truncated.
std::vector<int32_t> tokenize(const Pipeline& pipeline, std::string_view text, int64_t max_length) {
  require(is_valid_utf8(text), "cannot tokenize a text that is not UTF-8");
  std::vector<int32_t> ids;
  for (const auto& [raw, verbatim_id] : pipeline.verbatim_tokens.split(text)) {
    const std::string normalized = pipeline.normalizer.apply(raw);
    for (const auto& [plain, normalized_id] : pipeline.normalized_tokens.split(normalized)) {
      for (const std::string_view word : split_into_words(plain)) {
        pipeline.model.encode(word, pipeline.vocabulary, ids);
        if (std::ssize(ids) >= max_length) return ids;
      }
      if (normalized_id) ids.push_back(*normalized_id);
    }
    if (verbatim_id) ids.push_back(*verbatim_id);
  }
  return ids;
}

}  // namespace

struct Tokenizer::State {
  Pipeline pipeline;
  TokenizerFiles files;
};

Tokenizer Tokenizer::from_pretrained(const std::string& name_or_path) {
  const fs::path folder = resolve_model(name_or_path, {.parts = {ModelPart::kTokenizer}});
  auto state = std::make_shared<State>();
  for (const std::string& name : all_file_names()) {
    if (file_exists(folder / name)) state->files[name] = read_json_text(folder / name);
  }
  require<FileNotFoundError>(
      state->files.contains(kPipelineFile) || state->files.contains(kVocabularyFile),
      "{} has no tokenizer: neither {} nor {} is there", folder, kPipelineFile, kVocabularyFile);
  state->pipeline = load_pipeline(state->files, folder);
  return Tokenizer(std::move(state));
}

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           int64_t max_length) const {
  const Pipeline& pipeline = state_->pipeline;
  return fill_template(pair ? pipeline.templates.pair : pipeline.templates.single,
                       tokenize(pipeline, text, max_length),
                       pair ? tokenize(pipeline, *pair, max_length) : std::vector<int32_t>(),
                       max_length);
}

int64_t Tokenizer::vocab_size() const { return state_->pipeline.vocabulary.size(); }

int32_t Tokenizer::pad_id() const { return state_->pipeline.pad_id; }

std::optional<int64_t> Tokenizer::model_max_length() const {
  return state_->pipeline.model_max_length;
}

std::optional<int32_t> Tokenizer::token_to_id(std::string_view token) const {
  return state_->pipeline.vocabulary.find(std::string(token));
}

const std::string& Tokenizer::id_to_token(int64_t id) const {
  require<IndexError>(id >= 0 && id < vocab_size(), "token id {} is outside the vocabulary of {}",
                      id, vocab_size());
  return state_->pipeline.vocabulary.token(static_cast<int32_t>(id));
}

void Tokenizer::save_pretrained(const fs::path& folder) const {
  const FolderUpdate update(folder);
  save(update);
  update.commit();
}

void Tokenizer::save(const FolderUpdate& update) const {
  for (const auto& [name, content] : state_->files) write_file(update / name, content);
  // A file that an earlier tokenizer left would be loaded along with ours, or in their place.
  for (const std::string& name : all_file_names()) {
    if (!state_->files.contains(name)) update.remove(name);
  }
}

}  // namespace tapegrad::io
