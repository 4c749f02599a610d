#include "tapegrad/models/generation_config.h"

#include <fmt/format.h>

#include <ranges>

#include "config_reader.h"
#include "tapegrad/io/whisper_languages.h"

namespace tapegrad::models {
namespace {

std::string without_brackets(const std::string& token) {
  const bool has_them = token.size() >= 4 && token.starts_with("<|") && token.ends_with("|>");
  return has_them ? token.substr(2, token.size() - 4) : token;
}

class TokenReader {
 public:
  TokenReader(ConfigReader& reader, int64_t vocabulary)
      : reader_(reader), vocabulary_(vocabulary) {}

  int32_t one(const char* key) const {
    const io::Json value = reader_.take(key);
    require(!value.is_null(), "{} has no {}; copy that of the model which this one was made from",
            reader_.path(), key);
    return checked(key, value.is_array() && value.size() == 1 ? value[0] : value);
  }

  /// As in Transformers, ids beyond the vocabulary suppress nothing.
  std::vector<int32_t> list(const char* key) const {
    std::vector<int32_t> tokens;
    for (const io::Json& value : reader_.take(key)) {
      const int64_t id = reader_.integer(key, value, -1, kLargestSize).value_or(-1);
      if (id >= 0 && id < vocabulary_) tokens.push_back(static_cast<int32_t>(id));
    }
    return tokens;
  }

  std::map<std::string, int32_t> by_name(const char* key) const {
    const io::Json values = reader_.take(key);
    reader_.check(values.is_null() || values.is_object(), key, values, "an object");
    std::map<std::string, int32_t> tokens;
    for (const auto& [name, value] : values.items())
      tokens[without_brackets(name)] = checked(key, value);
    return tokens;
  }

 private:
  int32_t checked(const char* key, const io::Json& value) const {
    reader_.check(!value.is_null(), key, value, "a token's id");
    return static_cast<int32_t>(reader_.integer(key, value, 0, vocabulary_ - 1).value_or(0));
  }

  ConfigReader& reader_;
  int64_t vocabulary_;
};

SearchOptions read_search(ConfigReader& reader, const WhisperConfig& model) {
  const auto positive = [&](const char* key, int64_t otherwise) {
    return reader.integer(key, reader.take(key), 1, kLargestSize).value_or(otherwise);
  };
  // Whisper's max_length does not count the prompt.
  SearchOptions search{.beams = positive("num_beams", 1),
                       .max_new_tokens = positive(
                           "max_new_tokens", positive("max_length", model.max_target_positions))};
  if (const io::Json penalty = reader.take("length_penalty"); !penalty.is_null()) {
    reader.check(penalty.is_number() && penalty >= -10 && penalty <= 10, "length_penalty", penalty,
                 "a number from -10 to 10");
    search.length_penalty = penalty;
  }
  const io::Json early = reader.take("early_stopping");
  reader.check(early.is_null() || early.is_boolean() || early == "never", "early_stopping", early,
               R"(true, false or "never")");
  if (early == true) search.stopping = Stopping::kAtOnce;
  if (early == "never") search.stopping = Stopping::kWhenImpossible;
  return search;
}

/// Older files give the language and the task as tokens of the prompt.
void read_forced_tokens(ConfigReader& reader, GenerationConfig& config) {
  for (const io::Json& pair : reader.take("forced_decoder_ids")) {
    reader.check(pair.is_array() && pair.size() == 2, "forced_decoder_ids", pair,
                 "a position and a token");
    const auto is_forced = [&](const auto& named) { return pair[1] == named.second; };
    const auto language = std::ranges::find_if(config.languages, is_forced);
    const auto task = std::ranges::find_if(config.tasks, is_forced);
    if (language != config.languages.end()) {
      config.language = language->first;
    } else if (task != config.tasks.end()) {
      config.task = task->first;
    } else {
      reader.check(pair[1].is_null() || pair[1] == config.no_timestamps_token, "forced_decoder_ids",
                   pair, "one of lang_to_id or task_to_id");
    }
  }
}

}  // namespace

GenerationConfig GenerationConfig::parse(const std::string& json,
                                         const std::filesystem::path& source,
                                         const WhisperConfig& model) {
  ConfigReader reader(json, source);
  reader.refuse_unless({{"do_sample", false},
                        {"repetition_penalty", 1},
                        {"no_repeat_ngram_size", 0},
                        {"min_length", 0},
                        {"min_new_tokens", 0},
                        {"bad_words_ids", nullptr},
                        {"forced_bos_token_id", nullptr},
                        {"forced_eos_token_id", nullptr},
                        {"exponential_decay_length_penalty", nullptr},
                        {"encoder_repetition_penalty", 1},
                        {"encoder_no_repeat_ngram_size", 0},
                        {"num_beam_groups", 1},
                        {"penalty_alpha", nullptr},
                        {"guidance_scale", nullptr},
                        {"renormalize_logits", false},
                        {"stop_strings", nullptr},
                        {"max_time", nullptr},
                        {"sequence_bias", nullptr},
                        {"condition_on_prev_tokens", false},
                        {"compression_ratio_threshold", nullptr}});
  const TokenReader tokens(reader, model.vocab_size);
  constexpr const char* kLatest = "max_initial_timestamp_index";
  GenerationConfig config{
      .start_token = tokens.one("decoder_start_token_id"),
      .no_timestamps_token = tokens.one("no_timestamps_token_id"),
      .suppressed = tokens.list("suppress_tokens"),
      .suppressed_at_start = tokens.list("begin_suppress_tokens"),
      .latest_first_timestamp = reader.integer(kLatest, reader.take(kLatest), 0, kLargestSize),
      .timestamps = reader.take("return_timestamps") == true,
      .search = read_search(reader, model)};
  config.no_speech_threshold =
      reader.fraction("no_speech_threshold").value_or(config.no_speech_threshold);
  if (const io::Json least = reader.take("logprob_threshold"); !least.is_null()) {
    reader.check(least.is_number(), "logprob_threshold", least, "a number");
    config.logprob_threshold = least;
  }
  config.search.end_token = tokens.one("eos_token_id");
  require(config.search.end_token < config.no_timestamps_token &&
              config.no_timestamps_token + 1 < model.vocab_size,
          "{}: no_timestamps_token_id must lie after eos_token_id, and before the timestamps that "
          "end the vocabulary",
          source);
  if (reader.take("is_multilingual") == false) return config;

  config.languages = tokens.by_name("lang_to_id");
  config.tasks = tokens.by_name("task_to_id");
  require(!config.languages.empty() && !config.tasks.empty(),
          "{} needs lang_to_id and task_to_id, unless is_multilingual is false", source);
  const std::string language = reader.text("language", reader.take("language"));
  const std::string task = reader.text("task", reader.take("task"));
  if (language.empty() && task.empty()) read_forced_tokens(reader, config);
  if (!language.empty()) config.language = config.language_code(language);
  if (!task.empty()) config.task = task;
  return config;
}

std::string GenerationConfig::language_code(std::string_view name) const {
  std::string code = without_brackets(std::string(name));
  code = io::whisper_language_code(code).value_or(code);
  if (languages.empty()) {
    require(code == "en", "the model knows only English, not {:?}", name);
    return code;
  }
  require(languages.contains(code), "the model has no language {:?}; it has {}", name,
          fmt::join(std::views::keys(languages), ", "));
  return code;
}

}  // namespace tapegrad::models
