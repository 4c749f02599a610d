#pragma once

#include <functional>
#include <latch>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace tapegrad::testing {

/// An HTTP server on a loopback port of its own. It takes one request on each connection.
class MockServer {
 public:
  struct Request {
    std::string method;
    std::string path;
    std::map<std::string, std::string> headers;
  };

  struct Response {
    int status = 200;
    std::map<std::string, std::string> headers;
    std::string body;
    /// Hang up after this much of the body.
    size_t cut_after = std::string::npos;
    /// Stay silent after that, and leave it to the client to hang up.
    bool stalls = false;
  };

  using Handler = std::function<Response(const Request&)>;

  explicit MockServer(Handler handler);
  ~MockServer();
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;

  const std::string& url() const { return url_; }
  /// Those that came since the last call.
  std::vector<Request> take_requests();
  /// Call before a fork: a child hangs on any lock that the server's thread held, such as that of
  /// AddressSanitizer's allocator.
  void wait_until_idle();

 private:
  void answer(int connection);

  Handler handler_;
  int listener_;
  std::string url_;
  std::mutex mutex_;
  std::vector<Request> requests_;
  std::latch started_{1};
  std::thread thread_;
};

}  // namespace tapegrad::testing
