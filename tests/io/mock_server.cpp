#include "io/mock_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>
#include <utility>

namespace tapegrad::testing {
namespace {

MockServer::Request read_request(int connection) {
  std::string text;
  for (char byte = 0; !text.ends_with("\r\n\r\n") && read(connection, &byte, 1) == 1;) text += byte;

  std::istringstream lines(text);
  MockServer::Request request;
  std::string version;
  lines >> request.method >> request.path >> version;
  for (std::string name; std::getline(lines >> std::ws, name, ':');) {
    std::getline(lines >> std::ws, request.headers[name], '\r');
  }
  return request;
}

}  // namespace

MockServer::MockServer(Handler handler)
    : handler_(std::move(handler)), listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 16) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::runtime_error("cannot listen on loopback");
  }
  url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::thread([this] {
    started_.count_down();
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0;) {
      answer(connection);
      // A child forked meanwhile has a copy of the descriptor, so closing would not hang up.
      shutdown(connection, SHUT_RDWR);
      close(connection);
    }
  });
}

MockServer::~MockServer() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

void MockServer::wait_until_idle() {
  started_.wait();
  const std::lock_guard lock(mutex_);
}

std::vector<MockServer::Request> MockServer::take_requests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void MockServer::answer(int connection) {
  const std::lock_guard lock(mutex_);
  const Request& request = requests_.emplace_back(read_request(connection));
  const Response response = handler_(request);

  std::ostringstream message;
  message << "HTTP/1.1 " << response.status << " Mock\r\nConnection: close\r\n"
          << "Content-Length: " << response.body.size() << "\r\n";
  for (const auto& [name, value] : response.headers) message << name << ": " << value << "\r\n";
  message << "\r\n"
          << (request.method == "HEAD" ? "" : response.body.substr(0, response.cut_after));
  const std::string bytes = message.str();
  send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (response.stalls) {
    pollfd hang_up{.fd = connection, .events = POLLIN};
    poll(&hang_up, 1, /*timeout=*/20'000);
  }
}

}  // namespace tapegrad::testing
