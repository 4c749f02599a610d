#include "hub/http.h"

#include <curl/curl.h>

#include <exception>

#include <charconv>
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

// Since then, credentials do not follow a redirect to another port or protocol of the same host.
static_assert(CURL_AT_LEAST_VERSION(7, 84, 0));

constexpr long kMaxRedirects = 10;

template <class Value>
void set(CURL* curl, CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(curl, option, value);
  require<IoError>(code == CURLE_OK, "cannot set up libcurl: {}", curl_easy_strerror(code));
}

long status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

/// The scheme, the host and the port.
std::string_view origin_of(std::string_view url) {
  const size_t scheme = url.find("://");
  return url.substr(0, url.find('/', scheme == std::string_view::npos ? 0 : scheme + 3));
}

/// The hub's own form is `RateLimit: "resolvers";r=0;t=55`.
std::chrono::seconds requested_wait(CURL* curl, const HttpResponse& response) {
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  const std::string limit = response.header("ratelimit");
  const size_t reset = limit.rfind("t=");
  if (seconds == 0 && response.status == 429 && reset != std::string::npos) {
    std::from_chars(limit.data() + reset + 2, limit.data() + limit.size(), seconds);
  }
  return std::chrono::seconds(seconds);
}

/// Hands the body to a Receiver. What that throws waits here, as it cannot pass through C.
struct Delivery {
  CURL* curl;
  const HttpClient::Receiver& receive;
  std::exception_ptr error;

  static size_t on_bytes(char* bytes, size_t, size_t count, void* self) {
    auto& delivery = *static_cast<Delivery*>(self);
    try {
      delivery.receive(status_of(delivery.curl), {bytes, count});
      return count;
    } catch (...) {
      delivery.error = std::current_exception();
      return count + 1;
    }
  }
};

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string escape_url(std::string_view segment) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, segment.data(), static_cast<int>(segment.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

HttpClient::HttpClient(HubEnvironment environment)
    : environment_(std::move(environment)), curl_(curl_easy_init(), curl_easy_cleanup) {
  require<IoError>(curl_ != nullptr, "cannot start libcurl");
}

HttpResponse HttpClient::head(std::string url) {
  for (long redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    prepare(url, environment_.metadata_timeout);
    set(curl_.get(), CURLOPT_NOBODY, 1L);
    HttpResponse response = perform([](long, std::string_view) {});

    const char* next = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr) return response;
    if (origin_of(next) != origin_of(url) && response.headers.contains("x-repo-commit")) {
      return response;
    }
    url = next;
    require<IoError>(url.starts_with("https://") || url.starts_with("http://"),
                     "the server redirects to an address that is not HTTP");
  }
  throw TransientError("too many redirects");
}

HttpResponse HttpClient::get(const std::string& url, int64_t offset, const Receiver& receive) {
  prepare(url, environment_.download_timeout);
  set(curl_.get(), CURLOPT_FOLLOWLOCATION, 1L);
  set(curl_.get(), CURLOPT_MAXREDIRS, kMaxRedirects);
  set(curl_.get(), CURLOPT_BUFFERSIZE, 1L << 18);
  if (offset > 0) set(curl_.get(), CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  return perform(receive);
}

void HttpClient::prepare(const std::string& url, std::chrono::seconds timeout) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  set(curl, CURLOPT_URL, url.c_str());
  set(curl, CURLOPT_USERAGENT, "tapegrad");
  set(curl, CURLOPT_NOSIGNAL, 1L);
  // A compressed response would have another size and ETag than the file.
  set(curl, CURLOPT_ACCEPT_ENCODING, "identity");
  set(curl, CURLOPT_CONNECTTIMEOUT, static_cast<long>(timeout.count()));
  set(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(timeout.count()));
  set(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  if (!environment_.certificates.empty()) {
    set(curl, CURLOPT_CAINFO, environment_.certificates.c_str());
  }
  if (!environment_.token.empty() && origin_of(url) == origin_of(environment_.endpoint)) {
    set(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(curl, CURLOPT_XOAUTH2_BEARER, environment_.token.c_str());
  }
}

HttpResponse HttpClient::perform(const Receiver& receive) {
  CURL* curl = curl_.get();
  Delivery delivery{curl, receive};
  set(curl, CURLOPT_WRITEFUNCTION, &Delivery::on_bytes);
  set(curl, CURLOPT_WRITEDATA, &delivery);
  const CURLcode code = curl_easy_perform(curl);
  if (delivery.error) std::rethrow_exception(delivery.error);
  if (code != CURLE_OK) throw TransientError(curl_easy_strerror(code));

  HttpResponse response{.status = status_of(curl)};
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl, CURLH_HEADER, /*request=*/-1, header)) != nullptr) {
    response.headers[fold_case(header->name)] = trim(header->value);
  }
  response.retry_after = requested_wait(curl, response);
  return response;
}

}  // namespace tapegrad::io
