#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace tapegrad::io {

enum class ModelPart : uint8_t {
  kConfig,
  kTokenizer,
  kWeights,
  /// See companion_files.h.
  kCompanions,
  /// The same, but a cached snapshot serves only if it is known to have sentence-transformers'
  /// files or to need none.
  kSentenceModules,
  /// Those that the model has of generation_config.json, preprocessor_config.json and
  /// processor_config.json.
  kSpeechConfig,
};

constexpr const char* kMainRevision = "main";

struct HubOptions {
  /// What to fetch; config.json always is.
  std::set<ModelPart> parts = {ModelPart::kConfig, ModelPart::kTokenizer, ModelPart::kWeights};
  /// A branch, a tag or a commit. A local folder has none but this default.
  std::string revision = kMainRevision;
  /// Called as a file's bytes arrive. An exception from it cancels the download.
  std::function<void(std::string_view file, int64_t done, int64_t total)> progress;
  /// Gets a message for the user when the cached snapshot is used, or when the hub asks to wait.
  std::function<void(const std::string& message)> notify;
  /// The wait before the first of five retries. It doubles each time.
  std::chrono::milliseconds retry_delay{250};
  /// Called with the model's folder once config.json is there, and before anything else is fetched.
  /// It throws to refuse the model. Every folder that is returned has been passed to it.
  std::function<void(const std::filesystem::path& folder)> check_config;
  /// In place of the cache that the environment names.
  std::filesystem::path cache_dir;
};

/// A local folder that holds the model: `name_or_path` itself if that is a folder, or else the
/// snapshot of the hub model of that name in the cache that huggingface_hub uses, with what was
/// missing downloaded. Its files come from one commit, so resolve once and load everything from
/// the result. When the hub cannot be reached, the cached snapshot is used.
///
/// Throws FileNotFoundError if there is no such folder or model.
std::filesystem::path resolve_model(const std::string& name_or_path,
                                    const HubOptions& options = {});

/// A name without an owner is one of the hub's oldest models, such as bert-base-uncased, or else
/// short for one of sentence-transformers'. This gives the latter's full name, once it is cached.
std::string full_hub_name(const std::string& name, const HubOptions& options = {});

}  // namespace tapegrad::io
