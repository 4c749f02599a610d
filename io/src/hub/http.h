#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "hub/environment.h"
#include "tapegrad/core/error.h"

namespace tapegrad::io {

/// The network or the server failed in a way that may pass, so that it is worth trying again.
class TransientError : public IoError {
 public:
  explicit TransientError(std::string_view message, std::chrono::seconds retry_after = {})
      : IoError(message), retry_after_(retry_after) {}

  /// How long the server asked to be left alone.
  std::chrono::seconds retry_after() const { return retry_after_; }

 private:
  std::chrono::seconds retry_after_;
};

struct HttpResponse {
  long status = 0;
  /// By name in lower case.
  std::map<std::string, std::string> headers;
  /// From Retry-After or RateLimit.
  std::chrono::seconds retry_after{};

  /// Empty if there is no such header.
  std::string header(const std::string& name) const;
};

/// Percent-encodes one segment of a path.
std::string escape_url(std::string_view segment);

/// Requests to the hub, over a connection that is kept between them. They throw TransientError if
/// no whole response arrives. The token goes to the endpoint's own host and port, and nowhere else.
class HttpClient {
 public:
  /// Is given the status of the response and the next piece of its body.
  using Receiver = std::function<void(long status, std::string_view bytes)>;

  explicit HttpClient(HubEnvironment environment);

  /// Follows redirects, up to one that describes the file and leads to its storage elsewhere.
  HttpResponse head(std::string url);

  /// Asks for the bytes from `offset` on, following redirects. The server may send them all.
  HttpResponse get(const std::string& url, int64_t offset, const Receiver& receive);

 private:
  void prepare(const std::string& url, std::chrono::seconds timeout);
  HttpResponse perform(const Receiver& receive);

  HubEnvironment environment_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace tapegrad::io
