#include "tapegrad/models/beam_search.h"

#include <cmath>
#include <limits>

#include "support/tensors.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using Tokens = std::vector<int32_t>;

/// Token 0 ends a text. The next token's probabilities depend on the last one alone: greedy takes
/// 1, for a text of 0.5 * 0.4, and misses 2, for one of 0.4 * 0.9.
Tokens search_a_chain(const models::SearchOptions& options, int32_t forbidden = -1) {
  const std::vector<Values> after{{0.1, 0.5, 0.4}, {0.4, 0.3, 0.3}, {0.9, 0.05, 0.05}};
  const auto next = [&](const std::vector<int64_t>& tokens, const std::vector<int64_t>&) {
    Values logits;
    for (const int64_t token : tokens.empty() ? std::vector<int64_t>{0} : tokens) {
      for (const double probability : after[token]) logits.push_back(std::log(probability));
    }
    return doubles(logits, {std::ssize(logits) / 3, 3});
  };
  const auto forbid = [&](std::span<const int32_t>, std::span<float> scores) {
    if (forbidden >= 0) scores[forbidden] = -std::numeric_limits<float>::infinity();
  };
  return models::beam_search({next, forbid}, options);
}

TEST(BeamSearch, FindsTheTextThatGreedyMisses) {
  EXPECT_EQ(search_a_chain({.beams = 1, .max_new_tokens = 5}), Tokens{1});
  EXPECT_EQ(search_a_chain({.beams = 2, .max_new_tokens = 5}), Tokens{2});
  EXPECT_EQ(search_a_chain({.beams = 9, .max_new_tokens = 5, .length_penalty = 0}), Tokens{2});
}

TEST(BeamSearch, AvoidsWhatIsForbiddenAndStopsAtTheLimit) {
  EXPECT_EQ(search_a_chain({.beams = 2, .max_new_tokens = 2}, 2), Tokens{1});
  EXPECT_EQ(search_a_chain({.beams = 1, .max_new_tokens = 3}, 0), (Tokens{1, 1, 1}));
  EXPECT_TRUE(throws([] { search_a_chain({.beams = 0}); }, "from 1 to 1024, not 0"));
}

TEST(BeamSearch, ALengthPenaltyFavoursLongTexts) {
  const models::SearchOptions options{.beams = 2,
                                      .max_new_tokens = 4,
                                      .length_penalty = 5,
                                      .stopping = models::Stopping::kWhenImpossible};
  EXPECT_EQ(search_a_chain(options), (Tokens{1, 1, 2}));
}

}  // namespace
}  // namespace tapegrad::testing
