#include "tapegrad/data/tags.h"

#include <gtest/gtest.h>

namespace tapegrad::testing {
namespace {

std::vector<data::Entity> entities(const std::vector<std::string_view>& tags) {
  return data::entities_in(tags);
}

TEST(Tags, EntitiesAreReadInAnyTaggingScheme) {
  const std::vector<data::Entity> expected{{"x", 0, 2}, {"x", 2, 3}, {"y-z", 4, 5}};
  EXPECT_EQ(entities({"B-x", "I-x", "B-x", "O", "B-y-z"}), expected);
  EXPECT_EQ(entities({"I-x", "I-x", "B-x", "O", "I-y-z"}), expected);
  EXPECT_EQ(entities({"B-x", "E-x", "S-x", "O", "S-y-z"}), expected);
  EXPECT_EQ(entities({"B-x", "L-x", "U-x", "O", "U-y-z"}), expected);
  EXPECT_EQ(entities({"B_x", "I_x", "B_x", "O", "B_y-z"}), expected);
  EXPECT_EQ(entities({"B-x", "M-x", "W-x", "O", "S-y-z"}), expected);
  EXPECT_EQ(entities({"b-x", "i-x", "b-x", "o", "b-y-z"}), expected);
  EXPECT_EQ(entities({"x-B", "x-I", "x-B", "O", "y-z-B"}), expected);
  EXPECT_EQ(entities({"B-x", "I-y"}).size(), 2);
}

}  // namespace
}  // namespace tapegrad::testing
