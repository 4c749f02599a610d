#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace tapegrad::io {

/// The settings that huggingface_hub takes from the environment, with its defaults.
struct HubEnvironment {
  std::string endpoint;
  std::filesystem::path cache;
  std::string token;
  bool offline = false;
  /// How long the server may stay silent when asked about a file, and when sending one.
  std::chrono::seconds metadata_timeout;
  std::chrono::seconds download_timeout;
  /// Empty for the system's own.
  std::filesystem::path certificates;

  static HubEnvironment read();
};

}  // namespace tapegrad::io
