#include "config_reader.h"

#include <array>

namespace tapegrad::models {
namespace {

using io::Json;

// The first name of each activation is the one that is written.
constexpr std::array<std::pair<std::string_view, Activation>, 8> kActivations{{
    {"gelu", Activation::kGelu},
    {"gelu_python", Activation::kGelu},
    {"gelu_new", Activation::kGeluTanh},
    {"gelu_fast", Activation::kGeluTanh},
    {"gelu_pytorch_tanh", Activation::kGeluTanh},
    {"relu", Activation::kRelu},
    {"tanh", Activation::kTanh},
    {"linear", Activation::kNone},
}};

}  // namespace

std::string_view name_of(Activation activation) {
  return std::ranges::find(kActivations, activation, &decltype(kActivations)::value_type::second)
      ->first;
}

ConfigReader::ConfigReader(const std::string& text, std::filesystem::path path)
    : path_(std::move(path)), json_(io::parse_json<Json>(text, path_)) {
  require(json_.is_object(), "{}: expected a JSON object", path_);
}

std::string ConfigReader::keys_to_keep() const {
  Json kept = json_;
  for (const char* key :
       {"dtype", "torch_dtype", "_name_or_path", "name_or_path", "transformers_version"}) {
    kept.erase(key);
  }
  return kept.dump();
}

void ConfigReader::add_defaults(const char* object) {
  const Json defaults = Json::parse(object);
  for (const auto& [key, value] : defaults.items()) json_.emplace(key, Json(value));
}

void ConfigReader::refuse_unless(const Json& implemented) const {
  for (const auto& [key, only] : implemented.items()) {
    const Json value = json_.value(key, Json());
    require(value.is_null() || value == only, "{}: {} is {}, which is not supported", path_, key,
            value.dump());
  }
}

Json ConfigReader::take(const std::string& key) {
  Json value = json_.value(key, Json());
  json_.erase(key);
  return value;
}

std::optional<double> ConfigReader::fraction(const std::string& key) {
  const Json value = take(key);
  if (value.is_null()) return std::nullopt;
  check(value.is_number() && value >= 0 && value <= 1, key, value, "a number from 0 to 1");
  return value.get<double>();
}

Activation ConfigReader::activation(const std::string& key) {
  const std::string name = text(key, take(key), "gelu");
  for (const auto& [known, activation] : kActivations) {
    if (name == known) return activation;
  }
  fail("{}: the activation \"{}\" is not supported", path_, name);
}

bool ConfigReader::flag(const std::string& key, bool otherwise) {
  const Json value = take(key);
  check(value.is_null() || value.is_boolean(), key, value, "true or false");
  return value.is_null() ? otherwise : value.get<bool>();
}

int64_t ConfigReader::size(const std::string& key, int64_t otherwise, int64_t low, int64_t high) {
  return integer(key, take(key), low, high).value_or(otherwise);
}

void ConfigReader::check(bool valid, std::string_view key, const Json& value,
                         std::string_view wanted) const {
  if (!valid) fail("{}: {} is {}, but must be {}", path_, key, value.dump(), wanted);
}

std::optional<int64_t> ConfigReader::integer(std::string_view key, const Json& value, int64_t low,
                                             int64_t high) const {
  if (value.is_null()) return std::nullopt;
  check(value.is_number_integer() && value >= low && value <= high, key, value,
        fmt::format("a whole number from {} to {}", low, high));
  return value.get<int64_t>();
}

std::optional<double> ConfigReader::number(std::string_view key, const Json& value,
                                           double low) const {
  if (value.is_null()) return std::nullopt;
  check(value.is_number() && value >= low, key, value, fmt::format("a number from {} up", low));
  return value.get<double>();
}

std::string ConfigReader::text(std::string_view key, const Json& value,
                               const std::string& otherwise) const {
  if (value.is_null()) return otherwise;
  check(value.is_string(), key, value, "a string");
  return value.get<std::string>();
}

std::vector<std::string> ConfigReader::texts(std::string_view key, const Json& values) const {
  std::vector<std::string> result;
  for (const Json& value : values) result.push_back(text(key, value));
  return result;
}

}  // namespace tapegrad::models
