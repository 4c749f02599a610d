#pragma once

#include <filesystem>
#include <string>
#include <variant>

#include "hub/http.h"
#include "tapegrad/io/hub.h"

namespace tapegrad::io {

class PartialBlob;

/// The hub has the model, but not this revision of it, or not its config.json.
class RevisionError : public FileNotFoundError {
 public:
  using FileNotFoundError::FileNotFoundError;
};

/// What the hub says of a file. The commit and the ETag are safe to use in paths.
struct RemoteFile {
  std::string name;
  std::string commit;
  std::string etag;
  int64_t size = 0;
};

/// The hub's answer about a file that it does not have.
struct AbsentFile {
  /// A mirror's bare 404 may mean only that it has no copy yet.
  bool is_certain = false;
};

using FileAnswer = std::variant<RemoteFile, AbsentFile>;

/// One model on the hub. Each call is a single attempt, except `download`, which carries on where
/// an attempt, or an earlier process, broke off.
class RemoteModel {
 public:
  RemoteModel(std::string name, const HubEnvironment& environment, const HubOptions& options)
      : name_(std::move(name)),
        endpoint_(environment.endpoint),
        sends_token_(!environment.token.empty()),
        options_(options),
        client_(environment) {}

  FileAnswer describe(const std::string& revision, const std::string& file);

  /// `destination` appears only with the right size and hash.
  void download(const RemoteFile& file, const std::filesystem::path& destination);

 private:
  void download_rest(const RemoteFile& file, PartialBlob& blob);
  std::string url(const std::string& revision, const std::string& file) const;
  void require_success(const HttpResponse& response, const std::string& revision) const;

  std::string name_;
  std::string endpoint_;
  bool sends_token_;
  const HubOptions& options_;
  HttpClient client_;
};

}  // namespace tapegrad::io
