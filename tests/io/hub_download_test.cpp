#include <sys/file.h>

#include <algorithm>
#include <list>
#include <utility>

#include "io/child_process.h"
#include "io/full_disk.h"
#include "io/mock_hub.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

class HubDownload : public Hub {
 protected:
  void cut_every_response_after(size_t bytes) {
    tamper = [bytes](const Request& request, Response& response) {
      if (is_weights_download(request)) response.cut_after = bytes;
    };
  }

  /// For a ChildProcess: resolves the model, pauses once the first bytes of the weights are on
  /// disk, and succeeds if it ends with the snapshot that `main` now stands for.
  std::function<bool()> paused_download(bool holds_locks = true) {
    return [this, holds_locks] {
      bool has_paused = false;
      options.progress = [&](std::string_view file, int64_t, int64_t) {
        if (file != "model.safetensors" || std::exchange(has_paused, true)) return;
        // To the others, this is how a file system that grants every lock looks.
        for (int descriptor = 3; !holds_locks && descriptor < 256; ++descriptor) {
          flock(descriptor, LOCK_UN);
        }
        ChildProcess::pause();
      };
      const fs::path snapshot = resolve();
      return snapshot.filename() == commit && std::ranges::all_of(files, [&](const auto& file) {
               return home.read(snapshot / file.first) == file.second.content;
             });
    };
  }

  /// Kills a process that has the first four bytes of the weights, and returns its partial file.
  fs::path kill_a_download() {
    cut_every_response_after(4);
    ChildProcess child = in_child(paused_download());
    EXPECT_TRUE(child.pauses());
    child.kill();
    tamper = [](const Request&, Response&) {};
    server.take_requests();
    const auto left = partial_files();
    return left.size() == 1 ? left.begin()->first : throw std::runtime_error("no partial file");
  }

  /// The Range of each download of the weights since the last call; empty for the whole file.
  std::vector<std::string> ranges_asked() {
    std::vector<std::string> ranges;
    for (Request& request : server.take_requests()) {
      if (is_weights_download(request)) ranges.push_back(request.headers["Range"]);
    }
    return ranges;
  }

  void download_four_at_once(bool with_locks) {
    const std::string first_commit = commit;
    cut_every_response_after(3);
    std::list<ChildProcess> children;
    for (int i = 0; i < 4; ++i) {
      server.wait_until_idle();
      if (i == 3) move_main();
      ASSERT_TRUE(children.emplace_back(paused_download(with_locks)).pauses());
    }
    children.front().kill();
    children.pop_front();
    for (const ChildProcess& child : children) child.resume();
    for (ChildProcess& child : children) EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(home.read(cache / "blobs" / kWeightsHash), kWeights);
    EXPECT_TRUE(partial_files().empty());

    server.take_requests();
    environment.set("HF_HUB_OFFLINE", "1");
    const fs::path snapshot = resolve();
    const Files& expected =
        snapshot.filename() == first_commit ? past_commits[first_commit] : files;
    for (const auto& [name, file] : expected) EXPECT_EQ(home.read(snapshot / name), file.content);
    EXPECT_TRUE(server.take_requests().empty());
  }

  void move_main() {
    past_commits[std::exchange(commit, std::string(40, 'b'))] = files;
    files = {{"config.json", {"{ }", "config-b"}},
             {"vocab.txt", {"[PAD]", "vocabulary-b"}},
             {"model.safetensors",
              {"abcdefghij", "72399361da6a7754fec986dca5b7cbaf1c810a28ded4abaf56b2106d06cb78b0"}}};
  }
};

using Ranges = std::vector<std::string>;

TEST_F(HubDownload, ResumesABrokenDownload) {
  cut_every_response_after(4);
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(server.take_requests().back().headers.at("Range"), "bytes=8-");
}

TEST_F(HubDownload, StartsOverWhenTheServerIgnoresTheRange) {
  tamper = [attempt = 0](const Request& request, Response& response) mutable {
    if (!is_weights_download(request)) return;
    response = {.body = kWeights};
    if (++attempt == 1) response.cut_after = 4;
    if (attempt == 2) response = {.status = 429, .body = "slow"};
  };
  EXPECT_EQ(weights(), kWeights);
}

TEST_F(HubDownload, NeverCachesWrongBytes) {
  files["config.json"].content = "[]";
  EXPECT_TRUE(throws<IoError>(resolving(), "config.json does not match its hash"));
  files["config.json"].content = kConfig;
  files["model.safetensors"].content = "9876543210";
  EXPECT_TRUE(throws<IoError>(resolving(), "model.safetensors does not match its hash"));
  EXPECT_FALSE(fs::exists(cache / "blobs" / kWeightsHash));
  EXPECT_TRUE(partial_files().empty());
}

TEST_F(HubDownload, ProgressCallbackCanCancel) {
  options.progress = [](std::string_view, int64_t, int64_t) { throw Error("interrupted"); };
  EXPECT_TRUE(throws<Error>(resolving(), "interrupted"));
  EXPECT_FALSE(fs::exists(cache / "blobs" / kConfigHash));
}

TEST_F(HubDownload, GivesUpOnAStallAndCarriesOn) {
  environment.set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  tamper = [attempt = 0](const Request& request, Response& response) mutable {
    if (!is_weights_download(request)) return;
    if (++attempt == 1) response.cut_after = 4;
    if (attempt == 2) response = {.status = 206, .body = "456789", .cut_after = 0, .stalls = true};
  };
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(weights(), kWeights);
  const auto waited = std::chrono::steady_clock::now() - start;
  EXPECT_GE(waited, std::chrono::seconds(1));
  EXPECT_LT(waited, std::chrono::seconds(10)) << "which is the default timeout";
  EXPECT_EQ(ranges_asked(), (Ranges{"", "bytes=4-", "bytes=4-"}));
}

TEST_F(HubDownload, EndsOnARedirectLoopOrAnEndlessBody) {
  tamper = [](const Request& request, Response& response) {
    if (is_weights_download(request)) response = {302, {{"Location", request.path}}};
  };
  EXPECT_TRUE(throws<IoError>(resolving(), "redirects"));
  tamper = [](const Request& request, Response& response) {
    if (is_weights_download(request)) response.body += std::string(100'000, 'x');
  };
  EXPECT_TRUE(throws<IoError>(resolving(), "longer than its 10 bytes"));
  EXPECT_FALSE(fs::exists(cache / "blobs" / kWeightsHash));
}

TEST_F(HubDownload, ResumesAfterAKill) {
  const fs::path partial = kill_a_download();
  EXPECT_EQ(home.read(partial), "0123");
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(ranges_asked(), Ranges{"bytes=4-"});
  EXPECT_TRUE(partial_files().empty());
}

TEST_F(HubDownload, ResumesAfterEachCancellationAndKeepsOnePartialFile) {
  cut_every_response_after(4);
  options.progress = [](std::string_view file, int64_t, int64_t) {
    if (file == "model.safetensors") throw Error("interrupted");
  };
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(throws<Error>(resolving(), "interrupted"));
    EXPECT_EQ(partial_files().size(), 1);
  }
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(ranges_asked(), (Ranges{"", "bytes=4-", "bytes=8-"}));
}

TEST_F(HubDownload, DiscardsABadPartialFile) {
  for (const char* damaged : {"01x3", "01234567x9", "01234567x9 and more"}) {
    home.write(kill_a_download(), damaged);
    EXPECT_EQ(weights(), kWeights) << damaged;
    EXPECT_EQ(ranges_asked().back(), "");
    EXPECT_TRUE(partial_files().empty());
    fs::remove_all(cache);
  }
}

TEST_F(HubDownload, StartsOverWithoutAHashToCheckEarlierBytesBy) {
  files["model.safetensors"].etag = "not-a-hash";
  home.write(kill_a_download(), "01x3");
  EXPECT_EQ(weights(), kWeights);
  EXPECT_TRUE(partial_files().empty());
}

TEST_F(HubDownload, StartsOverWhenTheServerRefusesTheRange) {
  kill_a_download();
  tamper = [](const Request&, Response& response) {
    if (response.status == 206) response = {416};
  };
  EXPECT_EQ(weights(), kWeights);
}

TEST_F(HubDownload, LeavesThePartialFilesOfHuggingfaceHubAlone) {
  for (const std::string ending : {".incomplete", ".1f2e3d4c.incomplete"}) {
    home.write(cache / "blobs" / (kWeightsHash + ending), "0123");
  }
  const auto theirs = partial_files();
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(partial_files(), theirs);
}

TEST_F(HubDownload, FullDiskIsReportedAndGetsItsRoomBack) {
  const FullDisk disk(6);
  cut_every_response_after(4);
  EXPECT_TRUE(throws<IoError>(resolving(), kWeightsHash + std::string(": cannot write")));
  EXPECT_FALSE(fs::exists(cache / "blobs" / kWeightsHash));
  EXPECT_TRUE(partial_files().empty());
}

TEST_F(HubDownload, FinishesThoughItsPartialFileIsPruned) {
  options.progress = [&](std::string_view, int64_t, int64_t) {
    for (const auto& [path, content] : partial_files()) fs::remove(path);
  };
  EXPECT_EQ(weights(), kWeights);
  EXPECT_EQ(ranges_asked(), Ranges{""});
}

TEST_F(HubDownload, WrongBytesInOneProcessNeverReachTheBlobOfAnother) {
  cut_every_response_after(4);
  ChildProcess child = in_child(paused_download(/*holds_locks=*/false));
  ASSERT_TRUE(child.pauses());
  EXPECT_EQ(weights(), kWeights);
  tamper = [](const Request&, Response& response) {
    response.body.assign(response.body.size(), 'x');
  };
  child.resume();
  EXPECT_FALSE(child.succeeds());
  EXPECT_EQ(home.read(cache / "blobs" / kWeightsHash), kWeights);
}

TEST_F(HubDownload, FourAtOnceWithOneKilledWhileMainMoves) { download_four_at_once(true); }

TEST_F(HubDownload, FourAtOnceWhereLocksAreIgnored) { download_four_at_once(false); }

}  // namespace
}  // namespace tapegrad::testing
