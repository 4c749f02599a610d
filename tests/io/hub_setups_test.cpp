// The mirrors, caches and credentials that people have.

#include "io/failing_system_call.h"
#include "io/mock_hub.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

class HubSetup : public Hub {
 protected:
  std::string authorization() {
    resolve();
    return server.take_requests().back().headers["Authorization"];
  }

  /// The cache as huggingface_hub.snapshot_download leaves it, and no network.
  void download_snapshot_and_go_offline() {
    resolve();
    fs::remove_all(cache / ".no_exist");
    environment.set("HF_HUB_OFFLINE", "1");
    options.parts.insert({io::ModelPart::kSentenceModules, io::ModelPart::kSpeechConfig});
  }

  /// Answers the first request with 429 and `header`, and returns how long resolving took.
  auto time_with_rate_limit(const std::string& header, const std::string& value) {
    fs::remove_all(cache);
    tamper = [=, is_first = true](const Request&, Response& response) mutable {
      if (std::exchange(is_first, false)) response = {429, {{header, value}}};
    };
    const auto start = std::chrono::steady_clock::now();
    resolve();
    return std::chrono::steady_clock::now() - start;
  }
};

TEST_F(HubSetup, NoTokenIsSentWhenImplicitTokensAreDisabled) {
  home.write("token", "hf_stored\n");
  environment.set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  EXPECT_EQ(authorization(), "");
  environment.set("HF_TOKEN", "hf_dummy");
  EXPECT_EQ(authorization(), "");
}

TEST_F(HubSetup, TheOlderTokenVariableIsRead) {
  environment.set("HUGGING_FACE_HUB_TOKEN", "hf_older");
  EXPECT_EQ(authorization(), "Bearer hf_older");
}

TEST_F(HubSetup, ABadTokenIsNotTakenForAMisspeltName) {
  environment.set("HF_TOKEN", "hf_dummy");
  tamper = [](const Request&, Response& response) { response = {401}; };
  EXPECT_TRUE(throws<IoError>(resolving(), "does not accept the token"));
}

TEST_F(HubSetup, AMirrorMayRedirectToAnotherServerWhichGetsNoToken) {
  MockServer mirror([&](const Request& request) {
    return Response{308, {{"Location", server.url() + request.path}}};
  });
  environment.set("HF_ENDPOINT", mirror.url());
  environment.set("HF_TOKEN", "hf_dummy");
  EXPECT_EQ(weights(), kWeights);
  for (const Request& request : server.take_requests()) {
    EXPECT_FALSE(request.headers.contains("Authorization")) << request.path;
  }
}

TEST_F(HubSetup, WaitsAsLongAsARateLimitAsks) {
  EXPECT_GE(time_with_rate_limit("Retry-After", "1"), std::chrono::seconds(1));
  EXPECT_GE(time_with_rate_limit("RateLimit", R"("resolvers";r=0;t=1)"), std::chrono::seconds(1));
  EXPECT_TRUE(
      throws<IoError>([&] { time_with_rate_limit("Retry-After", "3600"); }, "try again in 3600 s"));
}

TEST_F(HubSetup, ACacheNeedsNoSymbolicLinks) {
  home.write(cache / "blobs" / kConfigHash, kConfig);
  EXPECT_TRUE(in_child([&] {
#ifdef SYS_symlink
                fail_system_call(SYS_symlink, EPERM);
#endif
                fail_system_call(SYS_symlinkat, EPERM);
                return weights() == kWeights;
              }).succeeds());
  environment.set("HF_HUB_OFFLINE", "1");
  EXPECT_FALSE(fs::is_symlink(resolve() / "model.safetensors"));
  EXPECT_EQ(home.read(resolve() / "config.json"), kConfig);
}

TEST_F(HubSetup, AWholeSnapshotServesOfflineWithoutMarksOfAbsentFiles) {
  download_snapshot_and_go_offline();
  EXPECT_EQ(weights(), kWeights);
}

TEST_F(HubSetup, ASnapshotsListOfFilesTellsWhetherItIsWhole) {
  download_snapshot_and_go_offline();
  home.write(cache / "trees" / (commit + ".json"), R"({"files": {"config.json": {}}})");
  EXPECT_EQ(weights(), kWeights);
  home.write(cache / "trees" / (commit + ".json"), R"({"files": {"modules.json": {}}})");
  EXPECT_TRUE(throws<FileNotFoundError>(resolving(), "nor complete in the cache"));
}

TEST_F(HubSetup, AMirrorsBare404HoldsOfflineAndIsAskedAgainOnline) {
  tamper = [](const Request&, Response& response) {
    if (response.status == 404) response = {404};
  };
  options.parts.insert(io::ModelPart::kSentenceModules);
  resolve();
  environment.set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(weights(), kWeights);
  environment.set("HF_HUB_OFFLINE", "0");
  files["modules.json"] = {"[]", "modules"};
  EXPECT_EQ(home.read(resolve() / "modules.json"), "[]");
}

TEST_F(HubSetup, AFolderHasNoRevisions) {
  options.revision = "v2";
  EXPECT_TRUE(throws([&] { io::resolve_model(home.path(), options); }, "has no revision \"v2\""));
}

}  // namespace
}  // namespace tapegrad::testing
