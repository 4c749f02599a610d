#include "tapegrad/io/hub.h"

#include "companion_names.h"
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

/// A snapshot that was fetched for another purpose must not pass for that of a model without these,
/// which would give other results.
constexpr std::array kDecisiveSentenceFiles{kModulesFile, kEncoderSettingsFiles[0],
                                            kSentenceSettingsFile};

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
                                (provide(kMergesFile) && provide(kBytePairVocabularyFile)) ||
                                provide(kDebertaVocabularyFile);
    if (!has_vocabulary) return kPipelineFile;
  }

  if (parts.contains(ModelPart::kCompanions) || parts.contains(ModelPart::kSentenceModules)) {
    for_each_companion_file(snapshot, provide);
  }

  if (parts.contains(ModelPart::kSpeechConfig)) std::ranges::for_each(kSpeechFiles, provide);

  if (!parts.contains(ModelPart::kWeights)) return std::nullopt;
  for (const WeightsFormat& format : kWeightsFormats) {
    if (provide(format.file)) return std::nullopt;
    if (!provide(format.index)) continue;
    for (const auto& [shard, names] : read_shard_index(snapshot, format)) {
      if (!provide(shard)) return shard;
    }
    return std::nullopt;
  }
  return fmt::format("{} or {}", kWeightsFormats[0].file, kWeightsFormats[1].file);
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
        cache_(options.cache_dir.empty() ? environment_.cache : options.cache_dir, name),
        remote_(name, environment_, options),
        cached_(cached_snapshot()) {}

  /// Whether `resolve` has learned that there is such a model.
  bool exists() const { return exists_ || cached_.has_value(); }

  fs::path resolve() {
    if (environment_.offline) {
      require<FileNotFoundError>(
          cached_.has_value(),
          "\"{}\" is neither a folder nor complete in the cache {}, and HF_HUB_OFFLINE is set",
          name_, options_.cache_dir.empty() ? environment_.cache : options_.cache_dir);
      return checked(*cached_, options_);
    }
    std::string commit;
    if (!attempt([&] { commit = fetch_config(); })) return checked(*cached_, options_);
    exists_ = true;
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
    fs::path snapshot = cache_.snapshot(*commit);
    const auto is_there = [&](const std::string& file) { return file_exists(snapshot / file); };
    if (gather(options_.parts, snapshot, is_there)) return std::nullopt;

    const auto is_settled = [&](const std::string& file) {
      return is_there(file) || cache_.is_presumed_absent(*commit, file);
    };
    const std::set<ModelPart>& parts = options_.parts;
    if (parts.contains(ModelPart::kSentenceModules) &&
        !(is_there(kModulesFile) ? std::ranges::all_of(kDecisiveSentenceFiles, is_settled)
                                 : is_settled(kModulesFile))) {
      return std::nullopt;
    }
    // The other two can only make the model be refused.
    if (parts.contains(ModelPart::kSpeechConfig) && !is_settled(kSpeechFiles[0]))
      return std::nullopt;
    return snapshot;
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
    std::string commit;
    const auto ask = [&] { commit = current_commit(); };
    cached_ ? ask() : with_retries(options_, ask);
    require<FileNotFoundError>(fetch(commit, kModelConfigFile), "the hub model {} has no {}", name_,
                               kModelConfigFile);
    return commit;
  }

  void fetch_snapshot(const std::string& commit) {
    const std::optional<std::string> missing =
        gather(options_.parts, cache_.snapshot(commit),
               [&](const std::string& file) { return fetch(commit, file); });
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
      cache_.record_absent(commit, file, std::get<AbsentFile>(answer).is_certain);
      return false;
    }
    const fs::path blob = cache_.blob(remote->etag);
    const bool is_new = !file_exists(blob);
    if (is_new) remote_.download(*remote, blob);
    cache_.link(commit, file, remote->etag, is_new);
    return true;
  }

  FileAnswer describe(const std::string& commit, const std::string& file) {
    FileAnswer answer;
    with_retries(options_, [&] { answer = remote_.describe(commit, file); });
    return answer;
  }

  const std::string& name_;
  const HubOptions& options_;
  HubEnvironment environment_;
  ModelCache cache_;
  RemoteModel remote_;
  std::optional<fs::path> cached_;
  bool exists_ = false;
};

constexpr const char* kShortNamesOwner = "sentence-transformers/";

fs::path resolve_short_name(const std::string& name, const HubOptions& options) {
  const std::string full_name = kShortNamesOwner + name;
  Resolver plain(name, options);
  Resolver sentence(full_name, options);
  std::exception_ptr first_error;
  for (Resolver* resolver : {&plain, &sentence}) {
    try {
      return resolver->resolve();
    } catch (const FileNotFoundError&) {
      if (resolver->exists()) throw;
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

}  // namespace

fs::path resolve_model(const std::string& name_or_path, const HubOptions& options) {
  if (file_exists(name_or_path)) {
    require(fs::is_directory(name_or_path), "{} is a file; give the model's folder", name_or_path);
    require(options.revision == kMainRevision,
            "{} is a folder, which has no revision {:?}; that is for a model on the hub",
            name_or_path, options.revision);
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
  const std::string name = full_hub_name(name_or_path, options);
  return name.find('/') == std::string::npos ? resolve_short_name(name, options)
                                             : Resolver(name, options).resolve();
}

std::string full_hub_name(const std::string& name, const HubOptions& options) {
  if (name.find('/') != std::string::npos) return name;
  const fs::path root =
      options.cache_dir.empty() ? HubEnvironment::read().cache : options.cache_dir;
  const auto is_cached = [&](const std::string& model) {
    const ModelCache cache(root, model);
    const std::optional<std::string> commit = cache.commit_of(options.revision);
    return commit && file_exists(cache.snapshot(*commit));
  };
  return !is_cached(name) && is_cached(kShortNamesOwner + name) ? kShortNamesOwner + name : name;
}

}  // namespace tapegrad::io
