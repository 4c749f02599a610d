#include "tapegrad/io/hub.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "io/mock_server.h"
#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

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

bool is_weights_download(const Request& request) {
  return request.method == "GET" && request.path.ends_with("/model.safetensors");
}

/// A hub with the one model "owner/model".
class Hub : public ::testing::Test {
 protected:
  struct File {
    std::string content;
    std::string etag;
  };

  Hub() {
    for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE",
                             "TRANSFORMERS_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"}) {
      environment.set(name, "");
    }
    environment.set("HF_HOME", home.path());
    environment.set("HF_ENDPOINT", server.url() + '/');
    environment.set("no_proxy", "127.0.0.1");
  }

  Response serve(const Request& request) const {
    if (!request.path.starts_with("/owner/model/resolve/")) {
      return {401, {{"X-Error-Code", "RepoNotFound"}}};
    }
    const auto file = files.find(fs::path(request.path).filename());
    if (file == files.end()) return {404, {{"X-Error-Code", "EntryNotFound"}}};
    Response response{200,
                      {{"X-Repo-Commit", commit}, {"ETag", '"' + file->second.etag + '"'}},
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

  std::map<std::string, File> files = {{"config.json", {kConfig, kConfigHash}},
                                       {"vocab.txt", {"[UNK]", "opaque"}},
                                       {"model.safetensors", {kWeights, kWeightsHash}}};
  std::string commit = std::string(40, 'a');
  /// Spoils a response before it is sent.
  std::function<void(const Request&, Response&)> tamper = [](const Request&, Response&) {};

  Environment environment;
  TemporaryFolder home;
  fs::path cache = home / "hub/models--owner--model";
  io::HubOptions options{.retry_delay = std::chrono::milliseconds(0)};
  MockServer server{[this](const Request& request) {
    Response response = serve(request);
    tamper(request, response);
    return response;
  }};
};

TEST_F(Hub, FillsTheCacheAsHuggingfaceHubLaysItOut) {
  std::map<std::string, std::pair<int64_t, int64_t>> progress;
  options.progress = [&](std::string_view file, int64_t done, int64_t total) {
    progress[std::string(file)] = {done, total};
  };
  const fs::path snapshot = resolve();
  EXPECT_EQ(snapshot, cache / "snapshots" / commit);
  EXPECT_EQ(fs::read_symlink(snapshot / "config.json"), fs::path("../../blobs") / kConfigHash);
  EXPECT_EQ(home.read(cache / "blobs" / kWeightsHash), kWeights);
  EXPECT_EQ(home.read(cache / "refs/main"), commit);
  EXPECT_TRUE(fs::exists(cache / ".no_exist" / commit / "tokenizer.json"));
  EXPECT_EQ(progress["model.safetensors"], (std::pair<int64_t, int64_t>(10, 10)));
}

TEST_F(Hub, AsksForEveryFileAtOneCommitAndOnlyOnce) {
  resolve();
  const std::vector<Request> requests = server.take_requests();
  EXPECT_EQ(requests.at(0).path, "/owner/model/resolve/main/config.json");
  for (size_t i = 1; i < requests.size(); ++i) {
    EXPECT_EQ(fs::path(requests[i].path).parent_path().filename(), commit);
  }
  resolve();
  EXPECT_EQ(server.take_requests().size(), 1);
}

TEST_F(Hub, FetchesOnlyThePartsAskedFor) {
  options.parts = {io::ModelPart::kConfig};
  EXPECT_FALSE(fs::exists(resolve() / "vocab.txt"));
  options.parts = {io::ModelPart::kTokenizer};
  EXPECT_TRUE(fs::exists(resolve() / "vocab.txt"));
  EXPECT_FALSE(fs::exists(resolve() / "model.safetensors"));
}

TEST_F(Hub, FetchesShardsOrSaysWhyThereAreNoWeights) {
  files.erase("model.safetensors");
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "has no model.safetensors"));
  files["pytorch_model.bin"] = {"", "pickle"};
  EXPECT_TRUE(throws(resolving(), "Convert it"));

  commit = std::string(40, 'b');
  files["model.safetensors.index.json"] = {R"({"weight_map":{"w":"1.safetensors"}})", "index"};
  files["1.safetensors"] = {"shard", "first"};
  EXPECT_EQ(home.read(resolve() / "1.safetensors"), "shard");
}

TEST_F(Hub, OfflineUsesTheCacheAndMakesNoRequest) {
  const fs::path snapshot = resolve();
  server.take_requests();
  environment.set("HF_HUB_OFFLINE", "True");
  EXPECT_EQ(resolve(), snapshot);
  environment.set("HF_HUB_CACHE", home / "another");
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "HF_HUB_OFFLINE"));
  EXPECT_TRUE(server.take_requests().empty());
}

TEST_F(Hub, OutageFallsBackToTheCacheAtOnceOrEndsAfterFiveRetries) {
  const fs::path snapshot = resolve();
  server.take_requests();
  tamper = [](const Request&, Response& response) { response = {503}; };
  EXPECT_EQ(resolve(), snapshot);
  EXPECT_EQ(server.take_requests().size(), 1);

  fs::remove(cache / "blobs" / kWeightsHash);
  EXPECT_TRUE(throws<IoError>(resolving(), "HTTP status 503"));
  EXPECT_EQ(server.take_requests().size(), 6);
}

TEST_F(Hub, CacheServesDespiteARefusalButNotForARevisionThatIsGone) {
  const fs::path snapshot = resolve();
  tamper = [](const Request&, Response& response) { response = {401}; };
  EXPECT_EQ(resolve(), snapshot);
  tamper = [](const Request&, Response& response) {
    response = {404, {{"X-Error-Code", "RevisionNotFound"}}};
  };
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "has no revision \"main\""));
}

TEST_F(Hub, FailedUpdateLeavesThePreviousSnapshotInCharge) {
  const fs::path snapshot = resolve();
  commit = std::string(40, 'b');
  files["model.safetensors"].etag = std::string(64, 'f');
  EXPECT_EQ(resolve(), snapshot);
  EXPECT_EQ(home.read(cache / "refs/main"), std::string(40, 'a'));
}

TEST_F(Hub, ResumesABrokenDownload) {
  tamper = [](const Request& request, Response& response) {
    if (is_weights_download(request)) response.cut_after = 4;
  };
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(server.take_requests().back().headers.at("Range"), "bytes=8-");
}

TEST_F(Hub, StartsOverWhenTheServerIgnoresTheRange) {
  tamper = [attempt = 0](const Request& request, Response& response) mutable {
    if (!is_weights_download(request)) return;
    response = {.body = kWeights};
    if (++attempt == 1) response.cut_after = 4;
    if (attempt == 2) response = {.status = 429, .body = "slow"};
  };
  EXPECT_EQ(weights(), kWeights);
}

TEST_F(Hub, NeverCachesWrongBytes) {
  files["config.json"].content = "[]";
  EXPECT_TRUE(throws<IoError>(resolving(), "config.json does not match its hash"));
  files["config.json"].content = kConfig;
  files["model.safetensors"].content = "9876543210";
  EXPECT_TRUE(throws<IoError>(resolving(), "model.safetensors does not match its hash"));
  EXPECT_FALSE(fs::exists(cache / "blobs" / kWeightsHash));
}

TEST_F(Hub, ProgressCallbackCanCancel) {
  options.progress = [](std::string_view, int64_t, int64_t) { throw Error("interrupted"); };
  EXPECT_TRUE(throws<Error>(resolving(), "interrupted"));
  EXPECT_TRUE(fs::is_empty(cache / "blobs"));
}

TEST_F(Hub, TokenFollowsNoRedirectToAnotherServer) {
  MockServer storage([](const Request&) { return Response{.body = kWeights}; });
  home.write("token", "hf_dummy\n");
  tamper = [&](const Request& request, Response& response) {
    if (!request.path.ends_with("/model.safetensors")) return;
    response = {302,
                {{"Location", storage.url() + "/blob"},
                 {"X-Repo-Commit", commit},
                 {"X-Linked-Etag", kWeightsHash},
                 {"X-Linked-Size", "10"}}};
  };
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(server.take_requests().back().headers.at("Authorization"), "Bearer hf_dummy");
  const std::vector<Request> redirected = storage.take_requests();
  ASSERT_EQ(redirected.size(), 1);
  EXPECT_FALSE(redirected[0].headers.contains("Authorization"));
}

TEST_F(Hub, FollowsARenamedModelButNotALoop) {
  tamper = [](const Request& request, Response& response) {
    if (request.path.starts_with("/old/")) {
      response = {307, {{"Location", "/owner/model" + request.path.substr(4)}}};
    }
    if (request.path.starts_with("/loop/")) response = {307, {{"Location", request.path}}};
  };
  EXPECT_EQ(home.read(io::resolve_model("old", options) / "model.safetensors"), kWeights);
  EXPECT_TRUE(throws<IoError>([&] { io::resolve_model("loop", options); }, "too many redirects"));
}

TEST_F(Hub, RefusesAnEtagThatIsAPath) {
  files["config.json"].etag = "../../outside";
  EXPECT_TRUE(throws<IoError>(resolving(), "lacks a valid commit, ETag or size"));
  EXPECT_TRUE(fs::is_empty(home.path()));
}

TEST_F(Hub, ExplainsUnknownAndGatedModels) {
  EXPECT_TRUE(throws<FileNotFoundError>([&] { io::resolve_model("owner/modle", options); },
                                        "\"owner/modle\" is neither a folder nor a model"));
  tamper = [](const Request&, Response& response) {
    response = {403, {{"X-Error-Code", "GatedRepo"}}};
  };
  EXPECT_TRUE(throws<IoError>(resolving(), "accept its terms"));
}

TEST_F(Hub, PathsNeverReachTheHub) {
  EXPECT_EQ(io::resolve_model(home.path()), home.path());
  EXPECT_TRUE(throws([&] { io::resolve_model(home.write("config.json", "")); }, "is a file"));
  for (const char* path :
       {"./no_model", "/no/model", "no/such/model", "no_model/", "~/no_model", ""}) {
    EXPECT_TRUE(throws<FileNotFoundError>([&] { io::resolve_model(path); }, "there is no folder"));
  }
  EXPECT_TRUE(server.take_requests().empty());
}

}  // namespace
}  // namespace tapegrad::testing
