#include "sentence_config.h"

#include <array>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"

namespace tapegrad::train {
namespace {

namespace fs = std::filesystem;

struct PoolingName {
  Pooling pooling;
  std::string_view mode;
  const char* flag;  // Older files have one of these for each mode.
};

constexpr auto kPoolingNames = std::to_array<PoolingName>({
    {Pooling::kFirst, "cls", "pooling_mode_cls_token"},
    {Pooling::kMax, "max", "pooling_mode_max_tokens"},
    {Pooling::kMean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::kMeanOverRoot, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::kWeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::kLast, "lasttoken", "pooling_mode_lasttoken"},
});

io::Json object_in(const fs::path& file) {
  return fs::exists(file) ? io::read_json(file) : io::Json::object();
}

std::vector<Pooling> read_poolings(const io::Json& settings, const fs::path& file) {
  std::vector<Pooling> poolings;
  for (const io::Json& mode : settings.value("pooling_mode", io::Json())) {
    const auto* known =
        std::ranges::find(kPoolingNames, mode.get<std::string>(), &PoolingName::mode);
    require(known != kPoolingNames.end(), "{}: the pooling {} is not supported", file, mode.dump());
    poolings.push_back(known->pooling);
  }
  if (!poolings.empty()) return poolings;
  for (const PoolingName& name : kPoolingNames) {
    if (settings.value(name.flag, false)) poolings.push_back(name.pooling);
  }
  require(!poolings.empty(), "{} names no pooling", file);
  return poolings;
}

}  // namespace

SentenceConfig SentenceConfig::load(const fs::path& folder) try {
  SentenceConfig config;
  if (!fs::exists(folder / "modules.json")) return config;

  const io::Json encoder = object_in(folder / "sentence_bert_config.json");
  config.lowers_case = encoder.value("do_lower_case", false);
  if (const io::Json limit = encoder.value("max_seq_length", io::Json()); !limit.is_null()) {
    config.max_seq_length = limit.get<int64_t>();
  }
  const io::Json general = object_in(folder / "config_sentence_transformers.json");
  if (const io::Json name = general.value("default_prompt_name", io::Json()); !name.is_null()) {
    config.prompt = general.at("prompts").at(name.get<std::string>());
  }

  for (const io::Json& module : io::read_json(folder / "modules.json")) {
    const std::string type = module.at("type");
    const std::string path = module.at("path");
    const bool is_standard = type.starts_with("sentence_transformers.");
    if (is_standard && type.ends_with(".Pooling")) {
      const fs::path file = folder / path / "config.json";
      const io::Json settings = io::read_json(file);
      config.poolings = read_poolings(settings, file);
      require(config.prompt.empty() || settings.value("include_prompt", true),
              "{}: leaving the prompt out of the pooling is not supported", file);
    } else if (is_standard && type.ends_with(".Normalize")) {
      config.normalizes = true;
    } else {
      require(is_standard && type.ends_with(".Transformer") && path.empty(),
              "{}: the module {:?} is not supported", folder / "modules.json", type);
    }
  }
  return config;
} catch (const io::Json::exception& error) {
  fail("{}: a sentence-transformers file is malformed: {}", folder, error.what());
}

}  // namespace tapegrad::train
