#include "tapegrad/core/option.h"

#include <cmath>

#include "support/throws.h"

namespace tapegrad::testing {
namespace {

struct ToyOptions {
  double share = 0.5;
  std::optional<int64_t> rank;
  std::string mode = "a";

  OptionTable table() {
    return {{"share", &share, "", Range{0, 1, true, false}, OnResume::kReport},
            {"rank", &rank, "", kPositive, OnResume::kRefuse},
            {"mode", &mode, "", Choices{"a", "b", "c"}}};
  }
};

TEST(Options, AValueOutOfRangeIsRefusedByName) {
  const auto is_refused = [](ToyOptions options, std::string_view message) {
    return throws([&] { validate(options.table()); }, message);
  };
  EXPECT_NO_THROW(validate(ToyOptions{.share = 1}.table()));
  EXPECT_TRUE(is_refused({.share = 0}, "share is 0, but must be above 0"));
  EXPECT_TRUE(is_refused({.share = 1.5}, "share is 1.5, but must be at most 1"));
  EXPECT_TRUE(is_refused({.share = NAN}, "share is nan"));
  EXPECT_TRUE(is_refused({.rank = 0}, "rank is 0"));
  EXPECT_TRUE(is_refused({.mode = "d"}, R"(mode is "d", but must be a, b or c)"));
}

TEST(Options, AreRecordedByTheirRuleForResuming) {
  const auto recorded = RecordedOptions::of(ToyOptions{.rank = 8});
  EXPECT_EQ(recorded.fixed, (Settings{{"rank", "8"}}));
  EXPECT_EQ(recorded.reported, (Settings{{"share", "0.5"}}));
  EXPECT_EQ(recorded.defaults, (Settings{{"rank", "none"}, {"share", "0.5"}}));
}

}  // namespace
}  // namespace tapegrad::testing
