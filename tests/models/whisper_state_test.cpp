#include <random>

#include "support/instruction_set.h"
#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/memory.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/models/whisper.h"

namespace tapegrad::testing {
namespace {

using models::DecoderState;

constexpr int64_t kWhisperWords = 50;
constexpr int64_t kWhisperPositions = 40;

/// A random decoder with two heads, and the encoder's states for two recordings.
class WhisperSteps {
 public:
  explicit WhisperSteps(int64_t head_size = 4)
      : model_({.vocab_size = kWhisperWords,
                .d_model = 2 * head_size,
                .encoder_layers = 0,
                .decoder_layers = 2,
                .decoder_attention_heads = 2,
                .decoder_ffn_dim = 24,
                .max_source_positions = 1,
                .max_target_positions = kWhisperPositions,
                .pad_token_id = 0,
                .init_std = 0.1}),
        audio_(normal({2, 70, 2 * head_size}, 0, 1)) {
    model_.eval();
  }

  const models::WhisperDecoder& decoder() const { return model_.decoder(); }
  const Tensor& audio() const { return audio_; }

  /// Random steps that change the number of beams, reorder them, and go back. Each row is compared
  /// with its whole text decoded alone.
  void walk(DecoderState& state, double tolerance) {
    std::vector<Row> rows{{0, {}}, {1, {}}};
    while (state.length() < kWhisperPositions - 3) {
      const int64_t start = state.length() - (state.length() > 0 && below(5) == 0 ? 1 : 0);
      const int64_t length = 1 + below(3);
      const int64_t batch = state.length() == 0 ? 2 : 1 + below(5);
      std::vector<int64_t> sources;
      std::vector<int64_t> ids;
      std::vector<Row> next;
      for (int64_t i = 0; i < batch; ++i) {
        sources.push_back(state.length() < 8 && i < 2 ? i % std::ssize(rows)
                                                      : below(std::ssize(rows)));
        Row& row = next.emplace_back(rows[sources.back()]);
        row.ids.resize(start);
        for (int64_t j = 0; j < length; ++j)
          ids.push_back(row.ids.emplace_back(below(kWhisperWords)));
      }
      rows = next;
      const Variable logits =
          decoder()({ints(ids, {batch, length}), audio_,
                     arange(start + length).slice(0, start, start + length), ints(sources)},
                    state);
      for (int64_t i = 0; i < batch; ++i) {
        ASSERT_TRUE(all_close(logits.value().select(0, i),
                              alone(rows[i]).slice(0, start, start + length), 0, tolerance));
      }
    }
  }

 private:
  struct Row {
    int64_t recording;
    std::vector<int64_t> ids;
  };

  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  Tensor alone(const Row& row) const {
    const Tensor states = audio_.slice(0, row.recording, row.recording + 1);
    return decoder()(ints(row.ids).unsqueeze(0), states).value().select(0, 0);
  }

  models::WhisperForConditionalGeneration model_;
  Tensor audio_;
  std::mt19937 random_{1};
};

using TunedWhisperState = OnEachInstructionSet;

TEST_F(TunedWhisperState, CachedLogitsHaveTheBitsOfUncachedOnes) {
  poison_released_memory(true);
  for (const int64_t head_size : {5, 64, 80}) {
    WhisperSteps steps(head_size);
    DecoderState state;
    for (int turn = 0; turn < 3; ++turn) {
      steps.walk(state, 0);
      state.reset();
    }
  }
  poison_released_memory(false);
}

TEST_F(TunedWhisperState, AFloat16CacheIsClose) {
  for (const int64_t head_size : {5, 64, 80}) {
    DecoderState state(DType::kFloat16);
    WhisperSteps(head_size).walk(state, 1e-2);
  }
}

TEST(WhisperState, BeamsShareTheAudiosKeysAndStepsTakeNoMoreMemory) {
  const WhisperSteps steps(64);
  const auto growth = [&](DecoderState& state, int64_t rows) {
    const int64_t before = memory_stats().live_bytes;
    steps.decoder()({full({rows, 1}, 1, {DType::kInt64}), steps.audio()}, state);
    return memory_stats().live_bytes - before;
  };
  DecoderState packs_the_weights;
  growth(packs_the_weights, 2);

  constexpr int64_t kPositionBytes = int64_t{2} * 2 * 128 * 4;  // Keys and values, in two layers.
  constexpr int64_t kCacheBytes = (10 * kWhisperPositions + int64_t{2} * 70) * kPositionBytes;
  DecoderState state;
  DecoderState halves(DType::kFloat16);
  EXPECT_EQ(growth(state, 10), kCacheBytes);
  EXPECT_EQ(growth(halves, 10), kCacheBytes / 2);
  EXPECT_EQ(growth(state, 10), 0);
  state.reset();
  EXPECT_EQ(growth(state, 10), 0);
}

TEST(WhisperState, ARefusedStepLeavesItAsItWas) {
  const WhisperSteps steps;
  DecoderState state;
  const Tensor ids = ints({1, 2}, {2, 1});
  const auto step = [&](const models::DecoderStep& one) {
    return [&, one] { steps.decoder()(one, state); };
  };
  EXPECT_TRUE(throws(step({ids}), "first step needs the encoder states"));
  EXPECT_TRUE(throws(step({ints({1, 2, 3}, {3, 1}), steps.audio()}), "among 2 recordings"));
  step({ids, steps.audio()})();

  EXPECT_TRUE(throws<IndexError>(step({ints({1, 50}, {2, 1})}), "50"));
  EXPECT_TRUE(throws(step({ints({1}, {1, 1})}), "give beam indices"));
  EXPECT_TRUE(throws<IndexError>(step({.ids = ids, .beam_indices = ints({0, 2})}), "index 2"));
  EXPECT_TRUE(throws(step({.ids = ids, .cache_positions = ints({2})}), "from at most 1"));
  EXPECT_TRUE(throws(step({zeros({2, 40}, {DType::kInt64})}), "would make 41"));
  EXPECT_TRUE(throws(step({ids, zeros(steps.audio().shape())}), "not those that the state began"));
  EXPECT_TRUE(throws([&] { WhisperSteps().decoder()({ids}, state); }, "another model"));
  Tape tape;
  EXPECT_TRUE(throws<Error>([&] { tape.record([&] { return steps.decoder()({ids}, state); }); },
                            "no gradient can pass"));

  const Tensor whole = steps.decoder()(ints({1, 1, 2, 2}, {2, 2}), steps.audio()).value();
  EXPECT_TRUE(identical(steps.decoder()({ids}, state).value(), whole.slice(1, 1, 2)));
}

}  // namespace
}  // namespace tapegrad::testing
