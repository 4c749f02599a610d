#include "tapegrad/io/hub.h"

#include "file.h"
#include "hub/cache.h"
#include "hub/remote_model.h"
#include "hub/retry.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/folder_update.h"
#include "tensors/model_weights.h"
#include "tokenizer/file_names.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// Tries to put a file into a snapshot, and says whether it is there.
using Provider = std::function<bool(const std::string& file)>;

/// Without the first, the others mean nothing.
constexpr std::array kSentenceFiles{"modules.json", "sentence_bert_config.json",
                                    "config_sentence_transformers.json", "1_Pooling/config.json"};

/// Transformers 5 saves a processor's feature extractor in the last, and version 4 in the second.
constexpr std::array kSpeechFiles{"generation_config.json", "preprocessor_config.json",
                                  "processor_config.json"};

/// `model` or `owner/model`.
bool is_hub_name(std::string_view name) {
  const size_t slash = name.find('/');
  return is_plain_name(name.substr(0, slash)) &&
         (slash == std::string_view::npos || is_plain_name(name.substr(slash + 1))) &&
         name.find("--") == std::string_view::npos;
}

/// Asks `provide` for each file of `parts`. Returns the first that is needed and cannot be had.
std::optional<std::string> gather(const std::set<ModelPart>& parts, const fs::path& snapshot,
                                  const Provider& provide) {
  if (!provide(kModelConfigFile)) return kModelConfigFile;

  if (parts.contains(ModelPart::kTokenizer)) {
    // Settings come first, so that no interruption leaves a vocabulary without them.
    for (const char* file : kTokenizerSettingsFiles) provide(file);
    const bool has_pipeline = provide(kPipelineFile);
    const bool has_vocabulary = provide(kVocabularyFile) || has_pipeline ||
                                (provide(kMergesFile) && provide(kBytePairVocabularyFile));
    if (!has_vocabulary) return kPipelineFile;
  }

  if (parts.contains(ModelPart::kSentenceModules)) {
    if (provide(kSentenceFiles[0])) std::ranges::for_each(kSentenceFiles, provide);
  }

  if (parts.contains(ModelPart::kSpeechConfig)) std::ranges::for_each(kSpeechFiles, provide);

  if (parts.contains(ModelPart::kWeights) && !provide(kWeightsFile)) {
    if (!provide(kShardIndexFile)) return kWeightsFile;
    for (const auto& [shard, names] : read_shard_index(snapshot / kShardIndexFile)) {
      if (!provide(shard)) return shard;
    }
  }
  return std::nullopt;
}

fs::path checked(const fs::path& folder, const HubOptions& options) {
  if (options.check_config) options.check_config(folder);
  return folder;
}

class Resolver {
 public:
  Resolver(const std::string& name, const HubOptions& options)
      : name_(name),
        options_(options),
        environment_(HubEnvironment::read()),
        cache_(environment_.cache, name),
        remote_(name, environment_, options),
        cached_(cached_snapshot()) {}

  fs::path resolve() {
    if (environment_.offline) {
      require<FileNotFoundError>(
          cached_.has_value(),
          "\"{}\" is neither a folder nor complete in the cache {}, and HF_HUB_OFFLINE is set",
          name_, environment_.cache);
      return checked(*cached_, options_);
    }
    std::string commit;
    if (!attempt([&] { commit = fetch_config(); })) return checked(*cached_, options_);
    // Outside `attempt`: a model that the caller refuses is no failure of the hub.
    fs::path snapshot = checked(cache_.snapshot(commit), options_);
    if (attempt([&] { fetch_snapshot(commit); }) || cached_ == snapshot) return snapshot;
    return checked(*cached_, options_);
  }

 private:
  /// False if `step` failed and the cached snapshot is to serve.
  bool attempt(const std::function<void()>& step) const {
    try {
      step();
      return true;
    } catch (const TransientError& error) {
      require<IoError>(cached_.has_value(),
                       "\"{}\" is not a folder, and cannot be fetched from {}: {}", name_,
                       environment_.endpoint, error.what());
      announce_fallback(error);
    } catch (const RevisionError&) {
      throw;
    } catch (const IoError& error) {
      // Such as a token that has expired, or a cache that is read-only.
      if (!cached_) throw;
      announce_fallback(error);
    }
    return false;
  }

  void announce_fallback(const IoError& cause) const {
    if (!options_.notify) return;
    options_.notify(fmt::format(
        "using the cached copy of {} (commit {:.7}), as it cannot be updated from {}: {}", name_,
        cached_->filename().string(), environment_.endpoint, cause.what()));
  }

  /// The snapshot that was fetched last, if it has all that is wanted.
  std::optional<fs::path> cached_snapshot() const {
    const std::optional<std::string> commit = cache_.commit_of(options_.revision);
    if (!commit) return std::nullopt;
    const fs::path snapshot = cache_.snapshot(*commit);
    // A snapshot that was fetched for another purpose must not pass for one without these files.
    bool is_settled = true;
    const auto is_there = [&](const std::string& file) {
      if (file_exists(snapshot / file)) return true;
      if (std::ranges::count(kSentenceFiles, file) + std::ranges::count(kSpeechFiles, file) > 0)
        is_settled &= cache_.is_known_absent(*commit, file);
      return false;
    };
    const bool is_whole = !gather(options_.parts, snapshot, is_there) && is_settled;
    return is_whole ? std::optional(snapshot) : std::nullopt;
  }

  std::string current_commit() {
    const FileAnswer config = remote_.describe(options_.revision, kModelConfigFile);
    require<RevisionError>(std::holds_alternative<RemoteFile>(config),
                           "\"{}\" is neither a folder nor a model with a {} at {}", name_,
                           kModelConfigFile, environment_.endpoint);
    return std::get<RemoteFile>(config).commit;
  }

  /// Returns the commit that it came from.
  std::string fetch_config() {
    // With a copy at hand, nobody should sit through retries to learn that the network is down.
    const auto ask = [&] { return current_commit(); };
    std::string commit = cached_ ? ask() : with_retries(options_.retry_delay, ask);
    require<FileNotFoundError>(fetch(commit, kModelConfigFile), "the hub model {} has no {}", name_,
                               kModelConfigFile);
    return commit;
  }

  void fetch_snapshot(const std::string& commit) {
    const std::optional<std::string> missing =
        gather(options_.parts, cache_.snapshot(commit),
               [&](const std::string& file) { return fetch(commit, file); });
    if (missing == kWeightsFile &&
        std::holds_alternative<RemoteFile>(describe(commit, kPickledWeightsFile))) {
      fail_on_pickled_weights(name_);
    }
    if (missing) fail<FileNotFoundError>("the hub model {} has no {}", name_, *missing);
    // Last, so that a download that fails leaves the previous snapshot in charge.
    cache_.record_commit(options_.revision, commit);
  }

  bool fetch(const std::string& commit, const std::string& file) {
    if (file_exists(cache_.snapshot(commit) / file)) return true;
    if (cache_.is_known_absent(commit, file)) return false;

    const FileAnswer answer = describe(commit, file);
    const auto* remote = std::get_if<RemoteFile>(&answer);
    if (remote == nullptr) {
      if (std::get<AbsentFile>(answer).is_certain) cache_.record_absent(commit, file);
      return false;
    }
    const fs::path blob = cache_.blob(remote->etag);
    if (!file_exists(blob)) remote_.download(*remote, blob);
    cache_.link(commit, file, remote->etag);
    return true;
  }

  FileAnswer describe(const std::string& commit, const std::string& file) {
    return with_retries(options_.retry_delay, [&] { return remote_.describe(commit, file); });
  }

  const std::string& name_;
  const HubOptions& options_;
  HubEnvironment environment_;
  ModelCache cache_;
  RemoteModel remote_;
  std::optional<fs::path> cached_;
};

}  // namespace

fs::path resolve_model(const std::string& name_or_path, const HubOptions& options) {
  if (file_exists(name_or_path)) {
    require(fs::is_directory(name_or_path), "{} is a file; give the model's folder", name_or_path);
    finish_folder_update(name_or_path);
    return checked(name_or_path, options);
  }
  require<FileNotFoundError>(is_hub_name(name_or_path),
                             "there is no folder \"{}\", and that is a path, not a hub name like "
                             "google-bert/bert-base-uncased",
                             name_or_path);
  const std::string& revision = options.revision;
  require(
      !revision.empty() && !revision.starts_with('/') && revision.find("..") == std::string::npos,
      "\"{}\" is not the name of a branch, a tag or a commit", revision);
  return Resolver(name_or_path, options).resolve();
}

}  // namespace tapegrad::io
