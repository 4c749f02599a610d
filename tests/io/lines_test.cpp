#include "tapegrad/io/lines.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/text.h"

namespace tapegrad::testing {
namespace {

TEST(Lines, KeepTheirEndingsAndLoseTheirMarks) {
  const TemporaryFolder folder;
  io::LineReader lines(folder.write("a.txt", "\uFEFFa\r\n\nb\r\r\n\uFEFFc"));
  for (const char* line : {"a\r\n", "\n", "b\r", "\r\n", "c"}) EXPECT_EQ(lines.next(), line);
  EXPECT_FALSE(lines.next());
  EXPECT_EQ(lines.number(), 5);
}

TEST(Lines, CharactersMayCrossBlocks) {
  const TemporaryFolder folder;
  for (size_t shift = 0; shift < 4; ++shift) {
    std::string utf8(shift, 'x');
    std::u16string utf16(shift, u'x');
    for (int count = 0; count < 40'000; ++count) {
      utf8 += "😀";
      utf16 += u"😀";
    }
    const std::string_view bytes(reinterpret_cast<const char*>(utf16.data()), 2 * utf16.size());
    EXPECT_TRUE(io::LineReader(folder.write("a.txt", utf8)).next() == utf8);
    EXPECT_TRUE(io::LineReader(folder.write("a.txt", bytes), "utf-16le").next() == utf8);
  }
}

TEST(Lines, LastLetterIsNotLostWaitingForAnAccent) {
  const TemporaryFolder folder;
  EXPECT_EQ(io::LineReader(folder.write("a.txt", "Nam"), "cp1258").next(), "Nam");
}

/// Standard input is a pipe on which a read that would wait throws instead.
class StandardInput : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(::pipe2(pipe_.data(), O_NONBLOCK), 0);
    ::dup2(pipe_[0], STDIN_FILENO);
  }
  void TearDown() override {
    ::dup2(original_, STDIN_FILENO);
    for (const int descriptor : {original_, pipe_[0], pipe_[1]}) ::close(descriptor);
  }

  void type(std::string_view bytes) {
    ASSERT_EQ(::write(pipe_[1], bytes.data(), bytes.size()), std::ssize(bytes));
  }
  void end_input() { ::close(std::exchange(pipe_[1], -1)); }

 private:
  int original_ = ::dup(STDIN_FILENO);
  std::array<int, 2> pipe_{-1, -1};
};

TEST_F(StandardInput, EachLineIsHandedOverWithoutWaitingForMore) {
  io::LineReader lines = io::LineReader::standard_input();
  type("\uFEFFa\n");
  EXPECT_EQ(lines.next(), "a\n");
  type("b\r");
  EXPECT_EQ(lines.next(), "b\r");
  type("\n\nc");
  EXPECT_EQ(lines.next(), "\n");
  end_input();
  EXPECT_EQ(lines.next(), "c");
  EXPECT_EQ(lines.number(), 4);
  EXPECT_FALSE(lines.next());
}

TEST_F(StandardInput, IsDecodedAndNamedInErrors) {
  io::LineReader lines = io::LineReader::standard_input("cp1252");
  type("caf\xE9\r\n\x81\n");
  EXPECT_EQ(lines.next(), "café\r\n");
  EXPECT_TRUE(throws([&] { lines.next(); }, "standard input:2: not cp1252 text"));
}

TEST(Utf8, AStrayByteIsFoundAtAnyPosition) {
  for (size_t position = 0; position < 20; ++position) {
    EXPECT_TRUE(io::is_valid_utf8(std::string(20, 'a').insert(position, "é")));
    EXPECT_FALSE(io::is_valid_utf8(std::string(20, 'a').insert(position, "\xE9")));
  }
}

}  // namespace
}  // namespace tapegrad::testing
