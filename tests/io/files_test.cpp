#include "tapegrad/io/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "io/full_disk.h"
#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::testing {
namespace {

namespace fs = std::filesystem;

int64_t count_files(const TemporaryFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST(Files, ReadingNamesWhatIsWrongWithThePath) {
  const TemporaryFolder folder;
  EXPECT_TRUE(
      throws<FileNotFoundError>([&] { io::read_file(folder / "none"); }, "none: cannot open"));
  EXPECT_TRUE(throws<IoError>([&] { io::read_file(folder.path()); }, "is a folder"));
}

TEST(AtomicFile, ChangesNothingUntilItIsCommitted) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("a", "old");
  io::AtomicFile(path).write("abandoned");
  EXPECT_EQ(count_files(folder), 1);

  io::AtomicFile file(path);
  file.write("new content");
  file.overwrite(0, "our");
  EXPECT_EQ(folder.read("a"), "old");
  file.commit();
  EXPECT_EQ(folder.read("a"), "our content");
  EXPECT_EQ(count_files(folder), 1);
}

TEST(AtomicFile, FullDiskLeavesTheOldFileAndNoTemporary) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("a", "old");
  const auto write = [&] {
    const FullDisk disk(5);
    io::write_file(path, "too long to fit");
  };
  EXPECT_TRUE(throws<IoError>(write, "/a: cannot write"));
  EXPECT_EQ(folder.read("a"), "old");
  EXPECT_EQ(count_files(folder), 1);
}

TEST(AtomicFile, ReplacesALinkAndNotItsTarget) {
  const TemporaryFolder folder;
  fs::create_symlink(folder.write("blob", "cached"), folder / "link");
  io::write_file(folder / "link", "mine");
  EXPECT_EQ(folder.read("blob"), "cached");
  EXPECT_EQ(folder.read("link"), "mine");
}

TEST(AtomicFile, KeepsAPrivateFilePrivate) {
  const TemporaryFolder folder;
  fs::permissions(folder.write("a", "old"), fs::perms(0600));
  io::write_file(folder / "a", "new");
  EXPECT_EQ(fs::status(folder / "a").permissions(), fs::perms(0600));
}

TEST(AtomicFile, RefusesToReplaceAPipe) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(throws<IoError>([&] { io::write_file(folder / "pipe", "x"); }, "not a file"));
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
}

TEST(AtomicFile, ClearsTheTemporariesOfKilledWritersOnly) {
  const TemporaryFolder folder;
  io::AtomicFile living(folder / "a");
  living.write("under way");
  const fs::path abandoned = folder.write(".tapegrad-unfinished-0123", "half");
  io::write_file(folder / "b", "");
  EXPECT_FALSE(fs::exists(abandoned));
  living.commit();
  EXPECT_EQ(folder.read("a"), "under way");
}

TEST(Json, KeepsTheOrderOfKeys) {
  const TemporaryFolder folder;
  EXPECT_EQ(io::read_json(folder.write("a.json", "\xEF\xBB\xBF{\"z\": 1, \"a\": [2]}")).dump(),
            R"({"z":1,"a":[2]})");
}

TEST(Json, FaultsNameTheFile) {
  const TemporaryFolder folder;
  const auto reading = [&](const std::string& text) {
    return [&folder, text] { io::read_json(folder.write("a.json", text)); };
  };
  EXPECT_TRUE(throws(reading("{\n\"a\": 1,\n}"), "a.json:3: not valid JSON"));
  EXPECT_TRUE(throws(reading(""), "a.json:1: not valid JSON"));
  EXPECT_TRUE(throws(reading(R"({"a": 1, "a": 2})"), "a.json: the key \"a\" appears twice"));
  EXPECT_TRUE(throws(reading(std::string(1'000'000, '[')), "a.json: JSON is nested more than"));
}

TEST(Text, OnlyWellFormedUtf8IsValid) {
  EXPECT_TRUE(io::is_valid_utf8("naïve 中 \xF4\x8F\xBF\xBF"));
  for (const char* text : {"caf\xE9", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE4\xB8"}) {
    EXPECT_FALSE(io::is_valid_utf8(text));
  }
}

TEST(Text, TrimAndFoldKnowUnicode) {
  EXPECT_EQ(io::trim("\u00A0 a à\t\u3000"), "a à");
  EXPECT_EQ(io::trim("  "), "");
  EXPECT_EQ(io::fold_case("CATE\u0301GORIE"), "catégorie");
}

}  // namespace
}  // namespace tapegrad::testing
