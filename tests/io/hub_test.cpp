#include <unistd.h>

#include "io/mock_hub.h"
#include "support/throws.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/safetensors.h"

namespace tapegrad::testing {
namespace {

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

TEST_F(Hub, SnapshotWithoutItsSentenceModulesNeverPassesForWhole) {
  files["modules.json"] = {R"([{"type": "a.Pooling", "path": "1_Pooling"}])", "modules"};
  files["1_Pooling/config.json"] = {"{}", "pooling"};
  resolve();
  options.parts.insert(io::ModelPart::kSentenceModules);
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "nor complete in the cache"));
  unsetenv("HF_HUB_OFFLINE");
  resolve();
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_EQ(home.read(resolve() / "1_Pooling/config.json"), "{}");
}

TEST_F(Hub, SpeechConfigIsWhatTheModelHasOfItsFiles) {
  files["generation_config.json"] = {"generation", "first"};
  files["processor_config.json"] = {"processor", "second"};
  files["normalizer.json"] = {"spellings", "third"};
  EXPECT_FALSE(fs::exists(resolve() / "generation_config.json"));
  EXPECT_EQ(home.read(resolve() / "normalizer.json"), "spellings");
  options.parts.insert(io::ModelPart::kSpeechConfig);
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "nor complete in the cache"));
  unsetenv("HF_HUB_OFFLINE");
  resolve();
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_EQ(home.read(resolve() / "generation_config.json"), "generation");
  EXPECT_EQ(home.read(resolve() / "processor_config.json"), "processor");

  unsetenv("HF_HUB_OFFLINE");
  commit = std::string(40, 'b');
  files["preprocessor_config.json"] = {"features", "fourth"};
  EXPECT_EQ(home.read(resolve() / "preprocessor_config.json"), "features");
}

TEST_F(Hub, TakesAnUnknownShortNameForOneOfSentenceTransformers) {
  const auto owner_of = [&](const char* name) {
    return io::resolve_model(name, options).parent_path().parent_path().filename();
  };
  served_model = "old";
  EXPECT_EQ(owner_of("old"), "models--old");
  served_model = "sentence-transformers/mini";
  EXPECT_EQ(owner_of("mini"), "models--sentence-transformers--mini");
  EXPECT_TRUE(throws<FileNotFoundError>([&] { owner_of("other"); }, "\"other\" is neither"));
  EXPECT_EQ(io::full_hub_name("old"), "old");
  EXPECT_EQ(io::full_hub_name("mini"), "sentence-transformers/mini");
  environment.set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(owner_of("mini"), "models--sentence-transformers--mini");
}

TEST_F(Hub, FetchesShardsOrSaysWhyThereAreNoWeights) {
  files.erase("model.safetensors");
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "has no model.safetensors"));

  commit = std::string(40, 'c');
  files["pytorch_model.bin"] = {"weights", "pickle"};
  EXPECT_EQ(home.read(resolve() / "pytorch_model.bin"), "weights");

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

TEST_F(Hub, ReadOnlyCacheServesOfflineAndOnline) {
  resolve();
  server.take_requests();
  const auto set_permissions = [&](fs::perms permissions) {
    fs::permissions(home.path(), permissions);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(home.path())) {
      fs::permissions(entry.path(), permissions);
    }
  };
  const auto serves_a_reader = [&] {
    return in_child([&] {
             // The folders above may be closed to other users, and root may write anywhere.
             fs::current_path(home.path());
             environment.set("HF_HOME", ".");
             constexpr uid_t kNobody = 65534;
             if (geteuid() == 0 && setuid(kNobody) != 0) return false;
             return access("hub", W_OK) != 0 &&
                    io::read_file(resolve() / "model.safetensors") == kWeights;
           })
        .succeeds();
  };
  set_permissions(fs::perms{0555});
  commit = std::string(40, 'b');
  environment.set("HF_HUB_OFFLINE", "1");
  EXPECT_TRUE(serves_a_reader());
  EXPECT_TRUE(server.take_requests().empty());
  environment.set("HF_HUB_OFFLINE", "0");
  EXPECT_TRUE(serves_a_reader());
  EXPECT_FALSE(server.take_requests().empty());
  EXPECT_FALSE(fs::exists(cache / "snapshots" / commit));
  set_permissions(fs::perms::owner_all);
}

TEST_F(Hub, CacheIsInHfHubCacheOrElseUnderHfHome) {
  const fs::path snapshot = fs::path("models--owner--model/snapshots") / commit;
  environment.set("XDG_CACHE_HOME", home / "xdg");
  EXPECT_EQ(resolve(), home / "hub" / snapshot);
  environment.set("HF_HUB_CACHE", home / "chosen");
  EXPECT_EQ(resolve(), home / "chosen" / snapshot);
  environment.set("HF_HUB_CACHE", "");
  environment.set("HF_HOME", "");
  EXPECT_EQ(resolve(), home / "xdg/huggingface/hub" / snapshot);
}

TEST_F(Hub, HfEndpointMayBeAMirrorWithAPath) {
  MockServer mirror([&](Request request) {
    if (!request.path.starts_with("/mirror/")) return Response{404};
    request.path.erase(0, 7);
    return serve(request);
  });
  environment.set("HF_ENDPOINT", mirror.url() + "/mirror");
  EXPECT_EQ(weights(), kWeights);
  EXPECT_TRUE(server.take_requests().empty());
}

TEST_F(Hub, HfTokenBeatsTheTokenFile) {
  const auto authorization = [&] {
    resolve();
    return server.take_requests().back().headers["Authorization"];
  };
  EXPECT_EQ(authorization(), "");
  home.write("token", "hf_stored\n");
  EXPECT_EQ(authorization(), "Bearer hf_stored");
  environment.set("HF_TOKEN", "hf_dummy");
  EXPECT_EQ(authorization(), "Bearer hf_dummy");
}

TEST_F(Hub, TokenIsInNoMessageAndNoCachedFile) {
  const std::string token = "hf_dummy";
  environment.set("HF_TOKEN", token);
  resolve();
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  for (const int status : {200, 302, 400, 401, 403, 404, 429, 500}) {
    for (const char* code : {"GatedRepo", "RevisionNotFound", "Other"}) {
      // The server quotes the token wherever a client might quote the server.
      tamper = [&](const Request&, Response& response) {
        response = {status,
                    {{"X-Error-Code", code},
                     {"X-Error-Message", token},
                     {"X-Repo-Commit", token},
                     {"Location", "/?" + token}},
                    token};
      };
      for (const char* name : {"owner/model", "owner/uncached"}) {
        try {
          io::resolve_model(name, options);
        } catch (const Error& error) {
          notices.emplace_back(error.what());
        }
      }
    }
  }
  std::string written =
      ::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(notices.size(), 8 * 3 * 2) << "one error or one notice for each call";
  for (const std::string& notice : notices) written += notice;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(home.path())) {
    written += entry.path().native() + (entry.is_directory() ? "" : home.read(entry.path()));
  }
  EXPECT_EQ(written.find(token), std::string::npos) << written;
}

TEST_F(Hub, ConfigIsCheckedBeforeAnythingElseIsFetched) {
  // Not even an IoError of the check is taken for a failure of the hub.
  resolve();
  server.take_requests();
  commit = std::string(40, 'b');
  files["config.json"] = {"gpt2", "other"};
  options.check_config = [&](const fs::path& folder) {
    throw IoError("refused " + home.read(folder / "config.json"));
  };
  EXPECT_TRUE(throws<IoError>(resolving(), "refused gpt2"));
  for (const Request& request : server.take_requests()) {
    EXPECT_TRUE(request.path.ends_with("/config.json")) << request.path;
  }
  EXPECT_EQ(home.read(cache / "refs/main"), std::string(40, 'a'));
}

TEST_F(Hub, EveryFolderThatIsReturnedWasCheckedOnce) {
  using Folders = std::vector<fs::path>;
  Folders checked;
  options.check_config = [&](const fs::path& folder) { checked.push_back(folder); };
  const auto folders_checked_for = [&](const std::string& name) {
    checked.clear();
    io::resolve_model(name, options);
    return checked;
  };
  const fs::path snapshot = cache / "snapshots" / commit;
  EXPECT_EQ(folders_checked_for(home.path()), Folders{home.path()});
  EXPECT_EQ(folders_checked_for("owner/model"), Folders{snapshot}) << "new";
  EXPECT_EQ(folders_checked_for("owner/model"), Folders{snapshot}) << "cached";
  EXPECT_TRUE(notices.empty());

  commit = std::string(40, 'b');
  files["model.safetensors"].etag = std::string(64, 'f');
  EXPECT_EQ(folders_checked_for("owner/model"), (Folders{cache / "snapshots" / commit, snapshot}));
  tamper = [](const Request&, Response& response) { response = {503}; };
  EXPECT_EQ(folders_checked_for("owner/model"), Folders{snapshot}) << "outage";
  environment.set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(folders_checked_for("owner/model"), Folders{snapshot}) << "offline";
}

TEST_F(Hub, OutageFallsBackToTheCacheAtOnceOrEndsAfterFiveRetries) {
  const fs::path snapshot = resolve();
  server.take_requests();
  tamper = [](const Request&, Response& response) { response = {503}; };
  EXPECT_EQ(resolve(), snapshot);
  EXPECT_EQ(server.take_requests().size(), 1);
  EXPECT_EQ(
      notices,
      std::vector{
          "using the cached copy of owner/model (commit aaaaaaa), as it cannot be updated from " +
          server.url() + ": HTTP status 503"});

  fs::remove(cache / "blobs" / kWeightsHash);
  EXPECT_TRUE(throws<IoError>(resolving(), "HTTP status 503"));
  EXPECT_EQ(server.take_requests().size(), 6);
}

TEST_F(Hub, CacheServesDespiteARefusalButNotForARevisionThatIsGone) {
  const fs::path snapshot = resolve();
  tamper = [](const Request&, Response& response) { response = {401}; };
  EXPECT_EQ(resolve(), snapshot);
  EXPECT_EQ(notices.size(), 1);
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
  EXPECT_TRUE(notices.at(0).ends_with("model.safetensors does not match its hash"));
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
