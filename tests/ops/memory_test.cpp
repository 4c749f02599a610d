// Who owns a block and when it goes, with released memory full of NaNs.

#include <random>
#include <sstream>
#include <thread>

#include "support/temporary_folder.h"
#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/autograd/recompute.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/memory.h"
#include "tapegrad/core/memory_log.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

constexpr int64_t kSide = 48;
constexpr int64_t kBytes = kSide * kSide * 4;

Tensor square() { return uniform({kSide, kSide}, -1, 1); }
int64_t live_bytes() { return memory_stats().live_bytes; }

class Memory : public ::testing::Test {
 protected:
  void SetUp() override { poison_released_memory(true); }
  void TearDown() override { poison_released_memory(false); }
};

TEST_F(Memory, AReleasedBlockIsPoisonedAndHandedOutAgain) {
  const std::byte* block = square().bytes();
  const Tensor next = Tensor::empty({kSide, kSide});
  ASSERT_EQ(next.bytes(), block);
  EXPECT_FALSE(kernels::all_finite(next));
}

TEST_F(Memory, AnAliasKeepsTheBlockAfterItsInputsLastReader) {
  const Tensor source = square();
  const int64_t before = live_bytes();
  {
    Variable input = clone(source);
    const Variable alias = reshape(input, {kSide * kSide});
    EXPECT_EQ(alias.value().bytes(), input.value().bytes());

    const Variable last_read = relu(std::move(input));
    const Tensor newcomer = zeros({kSide, kSide});
    EXPECT_EQ(live_bytes(), before + 3 * kBytes);
    EXPECT_TRUE(identical(alias.value(), source.view({kSide * kSide})));
  }
  EXPECT_EQ(live_bytes(), before);
}

TEST_F(Memory, AResultWithARecipeIsNotKeptForBackwardUnlessItWasChanged) {
  const Variable x = Variable::parameter(uniform({kSide, 2 * kSide}, -1, 1));
  const Variable weight = Variable::parameter(square());
  for (const bool changes : {false, true}) {
    const int64_t before = live_bytes();
    Tape tape;
    Tensor copy;
    const Variable y = tape.record([&] {
      const Variable hidden = gated(x, Activation::kGelu);
      if (changes) kernels::copy_into(ones({}), hidden.value());
      copy = kernels::clone(hidden.value());
      return linear(hidden, weight);
    });
    EXPECT_EQ(live_bytes() - before, (changes ? 3 : 2) * kBytes);
    const Tensor grad = square();
    tape.backward(y, grad);
    EXPECT_TRUE(identical(weight.grad().dense(), matmul(grad.transpose(0, 1), copy).value()));
    weight.grad().clear();
  }
}

TEST_F(Memory, LazyZerosCoverTheWholeBlockAndNothingBesideIt) {
  for (const int64_t size : {5, 1100, 100'003}) {
    const std::array blocks{ones({size}), ones({size}), ones({size})};
    blocks[1].storage()->zero_lazily();
    for (size_t i = 0; i < blocks.size(); ++i)
      EXPECT_TRUE(identical(blocks[i], full({size}, i == 1 ? 0 : 1)));
  }
}

TEST_F(Memory, ElementwiseOpsWriteOverATemporary) {
  const Variable other = square();
  Variable x = square();
  const std::byte* block = x.value().bytes();
  const Variable y = layer_norm(dropout(-gelu(other / (std::move(x) * other + 2)), 0.5), {}, {});
  EXPECT_EQ(y.value().bytes(), block);
}

TEST_F(Memory, ANamedVariableOrOperandIsNeverOverwritten) {
  const Tensor source = square();
  const Variable variable = clone(source);
  const Operand operand = clone(source);
  const Variable results = exp(variable) + (variable + 1) + (operand + 1);
  EXPECT_TRUE(identical(variable.value(), source));
  EXPECT_TRUE(identical((operand * 1).value(), source));
}

TEST_F(Memory, BackwardReleasesEverythingButTheGradients) {
  const Variable weight = Variable::parameter(square());
  const int64_t before = live_bytes();
  Tape tape;
  tape.backward(tape.record([&] { return sum(gelu(linear(tanh(weight), weight))); }));
  EXPECT_EQ(live_bytes(), before + kBytes);
}

/// A graph that depends on its seed alone. Values are dropped at random, views among them.
class RandomGraph {
 public:
  enum class Plan { kKeepEverything, kRelease, kRecompute };

  RandomGraph(uint32_t seed, Plan plan) : plan_(plan), random_(seed) { manual_seed(seed); }

  NamedTensors run() {
    const std::vector<Variable> leaves{Variable::parameter(square()),
                                       Variable::parameter(square())};
    values_ = {leaves[0], leaves[1], square()};
    Tape tape;
    const Variable loss = tape.record([&] {
      for (int i = 0; i < 25; ++i) grow();
      return sum(concat(values_)) + sum(leaves[0] * leaves[1]);
    });
    values_.clear();
    tape.backward(loss);
    return {
        {"loss", loss.value()}, {"a", leaves[0].grad().dense()}, {"b", leaves[1].grad().dense()}};
  }

 private:
  static Variable apply(size_t choice, Variable x, const Variable& y) {
    switch (choice) {
      case 0: return std::move(x) + y;
      case 1: return y * tanh(std::move(x));
      case 2: return std::move(x) / (2 + sigmoid(y));
      case 3: return gelu(y - std::move(x));
      case 4: return dropout(std::move(x), 0.2);
      case 5: return layer_norm(std::move(x), {}, {}, {.dropout = 0.1, .residual = y});
      case 6: return reshape(reshape(x, {-1}), x.shape());
      case 7: return transpose(x, 0, 1);
      case 8: return slice(concat({x, y}), 0, kSide / 2, kSide / 2 + kSide);
      case 9: return broadcast_to(select(x, 0, 1), x.shape());
      default: return linear(x, y, {}, Activation::kTanh);
    }
  }

  void grow() {
    const size_t choice = random_() % 11;
    const size_t next_choice = random_() % 11;
    const Variable other = values_[random_() % values_.size()];
    const auto place = values_.begin() + static_cast<int64_t>(random_() % values_.size());
    Variable x = *place;
    if (random_() % 2 == 0 && values_.size() > 2) values_.erase(place);

    if (plan_ == Plan::kRecompute) {
      values_.push_back(recompute([=] {
        return apply(next_choice, recompute([=] { return apply(choice, x, other); }), other);
      }));
      return;
    }
    for (const size_t one : {choice, next_choice}) {
      if (plan_ == Plan::kKeepEverything) kept_.push_back(x);
      x = apply(one, std::move(x), other);
    }
    values_.push_back(x);
  }

  Plan plan_;
  std::mt19937 random_;
  std::vector<Variable> values_;
  std::vector<Variable> kept_;
};

/// Follows a memory log: no two live blocks overlap, each alias lies in a live block, and each
/// block is released once.
void expect_sound(const std::string& log) {
  std::map<int64_t, int64_t> end_by_start;
  std::map<std::string, int> counts;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    std::string event;
    int64_t start = 0;
    int64_t bytes = 0;
    if (!(std::istringstream(line) >> event >> start >> bytes)) continue;
    ++counts[event];
    const auto after = end_by_start.upper_bound(start);
    const int64_t end_before = after == end_by_start.begin() ? 0 : std::prev(after)->second;
    if (event == "allocate") {
      ASSERT_LE(end_before, start) << line;
      ASSERT_TRUE(after == end_by_start.end() || start + bytes <= after->first) << line;
      end_by_start[start] = start + bytes;
    } else if (event == "alias") {
      ASSERT_LE(start + bytes, end_before) << line;
    } else {
      ASSERT_EQ(end_by_start.erase(start), 1) << line;
    }
  }
  EXPECT_TRUE(end_by_start.empty());
  EXPECT_GT(counts["allocate"], 20);
  EXPECT_GT(counts["alias"], 0);
}

TEST_F(Memory, RandomGraphsNeverShareALiveBlockAndGiveTheSameBitsUnderAnyPlan) {
  using enum RandomGraph::Plan;
  const TemporaryFolder folder;
  for (uint32_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const NamedTensors expected = RandomGraph(seed, kKeepEverything).run();
    ASSERT_TRUE(kernels::all_finite(expected.at("a")) && kernels::all_finite(expected.at("b")));
    for (const RandomGraph::Plan plan : {kRelease, kRecompute}) {
      MemoryLog log(folder / "log.tsv");
      EXPECT_TRUE(identical(RandomGraph(seed, plan).run(), expected));
      log.close();
      expect_sound(folder.read("log.tsv"));
    }
  }
}

TEST_F(Memory, RecomputeKeepsOnlyItsResult) {
  const Variable x = Variable::parameter(square());
  const int64_t before = live_bytes();
  Tape tape;
  const Variable y = tape.record([&] { return recompute([=] { return tanh(tanh(tanh(x))); }); });
  EXPECT_EQ(live_bytes(), before + kBytes);
}

TEST_F(Memory, RecomputeNoticesAnInputThatChanged) {
  const Variable x = Variable::parameter(square());
  const Tensor shift = square();
  Tape tape;
  const Variable y = tape.record([&] { return sum(recompute([=] { return tanh(x + shift); })); });
  kernels::copy_into(zeros({}), shift);
  EXPECT_TRUE(throws<Error>([&] { tape.backward(y); }, "must not change"));
}

TEST_F(Memory, AWeightIsPackedOnceAndTheCopyFollowsItsUpdates) {
  const Tensor x = square();
  const Tensor weight = square();
  const int64_t before = live_bytes();
  linear(x, weight);
  const int64_t with_copy = live_bytes();
  EXPECT_GE(with_copy, before + kBytes);
  linear(x, weight);
  EXPECT_EQ(live_bytes(), with_copy);

  kernels::copy_into(ones({}), weight.select(0, 3));
  EXPECT_EQ(live_bytes(), before);
  EXPECT_TRUE(identical(linear(x, weight).value(), matmul(x, weight.transpose(0, 1)).value()));

  Tape().record([&] { linear(x, weight); });
  EXPECT_EQ(live_bytes(), before);
}

TEST_F(Memory, EachViewOfAWeightHasItsOwnCopyAndTheyDoNotPileUp) {
  const Tensor x = square();
  const Tensor weights = uniform({4 * kSide, kSide}, -1, 1);
  const int64_t before = live_bytes();
  for (int64_t first = 0; first < 3 * kSide; ++first) {
    const Tensor part = weights.slice(0, first, first + kSide);
    for (const Tensor& view : {part, part.transpose(0, 1)}) {
      ASSERT_TRUE(identical(linear(x, view).value(), matmul(x, view.transpose(0, 1)).value()));
    }
  }
  EXPECT_LE(live_bytes(), before + 3 * weights.nbytes());
}

TEST_F(Memory, ThreadsPackAndEvictTheCopiesOfOneWeightAtOnce) {
  const Tensor x = square();
  const Tensor weights = uniform({4 * kSide, kSide}, -1, 1);
  const auto multiply_by_each_part = [&] {
    for (int64_t first = 0; first < 3 * kSide; ++first) {
      const Tensor part = weights.slice(0, first, first + kSide);
      ASSERT_TRUE(identical(linear(x, part).value(), matmul(x, part.transpose(0, 1)).value()));
    }
  };
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) thread = std::jthread(multiply_by_each_part);
}

}  // namespace
}  // namespace tapegrad::testing
