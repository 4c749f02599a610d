#include "tapegrad/core/error.h"

#include <gtest/gtest.h>

namespace tapegrad::testing {
namespace {

TEST(EscapeControls, LeavesTextAlone) {
  const std::string text = "naïve\t中 🙂\u00a0\u200c \"quoted\" back\\slash\n";
  EXPECT_EQ(escape_controls(text), text);
}

TEST(EscapeControls, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(escape_controls("\x1b[2J\r\x7f\u009b"), R"(\u001b[2J\u000d\u007f\u009b)");
  EXPECT_EQ(escape_controls("\x9b caf\xe9 \xe4\xb8"), R"(\x9b caf\xe9 \xe4\xb8)");
  EXPECT_STREQ(ValueError(std::string("a\0b", 3)).what(), R"(a\u0000b)");
}

}  // namespace
}  // namespace tapegrad::testing
