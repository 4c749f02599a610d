#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "io/child_process.h"
#include "io/mock_server.h"
#include "support/temporary_folder.h"
#include "tapegrad/io/hub.h"

namespace tapegrad::testing {

namespace fs = std::filesystem;
using Request = MockServer::Request;
using Response = MockServer::Response;

// From git hash-object and sha256sum.
constexpr const char* kConfig = "{}";
constexpr const char* kConfigHash = "9e26dfeeb6e641a33dae4961196235bdb965b21b";
constexpr const char* kWeights = "0123456789";
constexpr const char* kWeightsHash =
    "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882";

/// Sets environment variables, and puts back what was there.
class Environment {
 public:
  ~Environment() {
    for (const auto& [name, value] : saved_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    saved_.try_emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

inline bool is_weights_download(const Request& request) {
  return request.method == "GET" && request.path.ends_with("/model.safetensors");
}

/// A hub with one model.
class Hub : public ::testing::Test {
 protected:
  struct File {
    std::string content;
    std::string etag;
  };
  using Files = std::map<std::string, File>;

  Hub() {
    for (const char* name :
         {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
          "HF_TOKEN", "HF_TOKEN_PATH", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
          "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"}) {
      environment.set(name, "");
    }
    environment.set("HF_HOME", home.path());
    environment.set("HF_ENDPOINT", server.url() + '/');
    environment.set("no_proxy", "127.0.0.1");
    options.notify = [this](const std::string& message) { notices.push_back(message); };
  }

  Response serve(const Request& request) const {
    const std::string start = '/' + served_model + "/resolve/";
    if (!request.path.starts_with(start)) {
      return {401, {{"X-Error-Code", "RepoNotFound"}}};
    }
    const std::string rest = request.path.substr(start.size());
    const auto past = past_commits.find(rest.substr(0, rest.find('/')));
    const bool is_past = past != past_commits.end();
    const Files& served = is_past ? past->second : files;
    const auto file = served.find(rest.substr(rest.find('/') + 1));
    if (file == served.end()) return {404, {{"X-Error-Code", "EntryNotFound"}}};
    Response response{200,
                      {{"X-Repo-Commit", is_past ? past->first : commit},
                       {"ETag", '"' + file->second.etag + '"'}},
                      file->second.content};
    if (request.headers.contains("Range")) {
      response.status = 206;
      response.body.erase(0, std::stoul(request.headers.at("Range").substr(6)));
    }
    return response;
  }

  fs::path resolve() const { return io::resolve_model("owner/model", options); }
  auto resolving() const {
    return [this] { resolve(); };
  }
  std::string weights() const { return home.read(resolve() / "model.safetensors"); }

  ChildProcess in_child(const std::function<bool()>& work) {
    server.wait_until_idle();
    return ChildProcess(work);
  }

  /// What the blobs folder holds besides whole files: the content of each, by its path.
  std::map<fs::path, std::string> partial_files() const {
    std::map<fs::path, std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(cache / "blobs")) {
      const fs::path& path = entry.path();
      if (path.filename().native().find('.') != std::string::npos) found[path] = home.read(path);
    }
    return found;
  }

  std::string served_model = "owner/model";
  Files files = {{"config.json", {kConfig, kConfigHash}},
                 {"vocab.txt", {"[UNK]", "opaque"}},
                 {"model.safetensors", {kWeights, kWeightsHash}}};
  std::string commit = std::string(40, 'a');
  std::map<std::string, Files> past_commits;
  /// Spoils a response before it is sent.
  std::function<void(const Request&, Response&)> tamper = [](const Request&, Response&) {};

  Environment environment;
  TemporaryFolder home;
  fs::path cache = home / "hub/models--owner--model";
  std::vector<std::string> notices;
  io::HubOptions options{.retry_delay = std::chrono::milliseconds(0)};
  MockServer server{[this](const Request& request) {
    Response response = serve(request);
    tamper(request, response);
    return response;
  }};
};

}  // namespace tapegrad::testing
