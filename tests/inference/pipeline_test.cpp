#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/core/profile.h"
#include "tapegrad/inference/embedder.h"

namespace tapegrad::testing {
namespace {

const std::string kTiny = TEST_DATA "/models/tiny_bert";

data::Examples reviews() {
  return {
      .rows = {{.text = "a good film", .label = "positive"}, {.text = "bad", .label = "negative"}}};
}

TEST(Pipeline, TakesItsTaskFromTheHead) {
  EXPECT_EQ(inference::Pipeline(kTiny).task(), "classification");
  EXPECT_EQ(inference::Pipeline(TEST_DATA "/models/tiny_roberta").task(), "masked_lm");
  EXPECT_TRUE(throws([] { inference::Pipeline(kTiny, {.batch_size = 0}); }, "cannot have 0 rows"));
}

TEST(Pipeline, TokenizesOnceToEvaluate) {
  const inference::Pipeline pipeline(kTiny);
  Profile profile;
  pipeline.evaluate(reviews());
  const std::vector<ProfileRow> rows = to_rows(profile.stop(), GroupBy::kOp);
  EXPECT_EQ(std::ranges::find(rows, "tokenize", &ProfileRow::op)->calls, 1);
}

TEST(Embedder, GivesATextTheSameVectorInAnyBatch) {
  const inference::Embedder embedder(kTiny);
  const std::vector<data::Example> rows = reviews().rows;
  EXPECT_TRUE(identical(embedder(std::span(rows).last(1)), embedder(rows).slice(0, 1, 2)));
}

}  // namespace
}  // namespace tapegrad::testing
