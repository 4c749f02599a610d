#include "hub/environment.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || trim(value).empty()) return std::nullopt;
  return std::string(trim(value));
}

fs::path expand_home(const std::string& path) {
  if (!path.starts_with("~/")) return path;
  return fs::path(variable("HOME").value_or("~")) / path.substr(2);
}

fs::path path_variable(const char* name, const fs::path& fallback) {
  return expand_home(variable(name).value_or(fallback));
}

bool flag_variable(const char* name) {
  const std::string value = fold_case(variable(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::chrono::seconds timeout_variable(const char* name) {
  const std::string value = variable(name).value_or("10");
  int64_t seconds = 0;
  std::from_chars(value.data(), value.data() + value.size(), seconds);
  require(seconds > 0, "{} is \"{}\", but must be a number of seconds, at least 1", name, value);
  return std::min<std::chrono::seconds>(std::chrono::seconds(seconds), std::chrono::hours(24));
}

/// huggingface_hub calls any token implicit that its caller did not pass, as ours never do.
std::string read_token(const fs::path& home) {
  if (flag_variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = variable(name)) return *token;
  }
  std::string token;
  std::ifstream(path_variable("HF_TOKEN_PATH", home / "token")) >> token;
  return token;
}

}  // namespace

HubEnvironment HubEnvironment::read() {
  const fs::path home =
      path_variable("HF_HOME", path_variable("XDG_CACHE_HOME", "~/.cache") / "huggingface");
  std::string endpoint = variable("HF_ENDPOINT").value_or("https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return {
      .endpoint = endpoint,
      .cache = path_variable("HF_HUB_CACHE", path_variable("HUGGINGFACE_HUB_CACHE", home / "hub")),
      .token = read_token(home),
      .offline = flag_variable("HF_HUB_OFFLINE") || flag_variable("TRANSFORMERS_OFFLINE"),
      .metadata_timeout = timeout_variable("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT"),
      .certificates = path_variable("SSL_CERT_FILE", {}),
  };
}

}  // namespace tapegrad::io
