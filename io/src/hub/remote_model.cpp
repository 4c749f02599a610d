#include "hub/remote_model.h"

#include <charconv>
#include <utility>

#include "hub/cache.h"
#include "hub/partial_blob.h"
#include "hub/retry.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr long kWholeContent = 200;
constexpr long kPartialContent = 206;
constexpr long kRangeRefused = 416;

std::string etag_of(const HttpResponse& response) {
  std::string etag = response.header("x-linked-etag");
  if (etag.empty()) etag = response.header("etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

/// Negative if unknown. The Content-Length of a redirect is that of its own body.
int64_t size_of(const HttpResponse& response) {
  std::string text = response.header("x-linked-size");
  if (text.empty() && response.status == kWholeContent) text = response.header("content-length");
  int64_t size = -1;
  std::from_chars(text.data(), text.data() + text.size(), size);
  return size;
}

}  // namespace

FileAnswer RemoteModel::describe(const std::string& revision, const std::string& file) {
  const HttpResponse response = client_.head(url(revision, file));
  const std::string code = response.header("x-error-code");
  if (response.status == 404 && (code == "EntryNotFound" || code.empty())) {
    return AbsentFile{.is_certain = !code.empty()};
  }
  require_success(response, revision);

  RemoteFile remote{file, response.header("x-repo-commit"), etag_of(response), size_of(response)};
  // Transient, because this is how the sign-in page of a captive network looks.
  require<TransientError>(
      is_commit(remote.commit) && is_plain_name(remote.etag) && remote.size >= 0,
      "the answer about {} lacks a valid commit, ETag or size", file);
  return remote;
}

void RemoteModel::download(const RemoteFile& file, const fs::path& destination) {
  PartialBlob blob(file, destination);
  with_retries(options_, [&] {
    if (blob.size() < file.size) download_rest(file, blob);
    blob.commit();
  });
}

void RemoteModel::download_rest(const RemoteFile& file, PartialBlob& blob) {
  bool resuming = blob.size() > 0;
  const auto receive = [&](long status, std::string_view bytes) {
    if (status != kWholeContent && status != kPartialContent) return;
    if (std::exchange(resuming, false) && status == kWholeContent) blob.start_over();
    blob.append(bytes);
    if (options_.progress) options_.progress(file.name, blob.size(), file.size);
  };
  const HttpResponse response = client_.get(url(file.commit, file.name), blob.size(), receive);
  if (response.status == kRangeRefused) {
    // Kept, these bytes would get every later process the same answer.
    blob.start_over();
    fail<TransientError>("the server will not resume {}", file.name);
  }
  require_success(response, file.commit);
  require<TransientError>(blob.size() == file.size, "{} ended after {} of {} bytes", file.name,
                          blob.size(), file.size);
}

std::string RemoteModel::url(const std::string& revision, const std::string& file) const {
  std::string address = fmt::format("{}/{}/resolve/{}", endpoint_, name_, escape_url(revision));
  for (const std::filesystem::path& part : std::filesystem::path(file))
    address += '/' + escape_url(part.native());
  return address;
}

void RemoteModel::require_success(const HttpResponse& response, const std::string& revision) const {
  const long status = response.status;
  if (status < 400) return;
  if (status == 408 || status == 429 || status >= 500) {
    throw TransientError(fmt::format("HTTP status {}", status), response.retry_after);
  }

  const std::string code = response.header("x-error-code");
  require<IoError>(code != "GatedRepo",
                   "{0} is gated: accept its terms at {1}/{0}, and set HF_TOKEN", name_, endpoint_);
  require<RevisionError>(code != "RevisionNotFound", "{} has no revision \"{}\"", name_, revision);
  require<IoError>(status != 401 || !sends_token_,
                   "{} does not accept the token (HTTP status 401); renew or remove the one in "
                   "HF_TOKEN, or the one that `hf auth login` stored",
                   endpoint_);
  // The hub does not tell strangers whether a model is private or does not exist.
  require<FileNotFoundError>(status != 401 && status != 403 && status != 404,
                             "\"{}\" is neither a folder nor a model at {} (HTTP status {}); check "
                             "the spelling, or set HF_TOKEN if it is private",
                             name_, endpoint_, status);
  fail<IoError>("cannot fetch {} from {}: HTTP status {}", name_, endpoint_, status);
}

}  // namespace tapegrad::io
