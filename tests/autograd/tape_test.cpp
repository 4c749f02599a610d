#include <thread>

#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/autograd/recompute.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

Variable leaf(const Values& values) { return Variable::parameter(doubles(values)); }

void differentiate(const std::function<Variable()>& forward) {
  Tape tape;
  tape.backward(tape.record(forward));
}

TEST(Tape, ReportsEachLeafOnceItsGradientIsCompleteAlsoThroughRecompute) {
  const Variable early = leaf({2});
  const Variable shared = leaf({3});
  const Variable late = leaf({5});
  Tape tape;
  const Variable y = tape.record([&] {
    const Variable start = early * 1;
    return recompute([=] { return start * shared; }) * shared * late;
  });
  Values seen;
  tape.backward(y, {}, [&](const Variable& x) {
    seen.insert(seen.end(), {x.item(), x.grad().dense().item()});
    EXPECT_EQ(early.grad().defined(), x.identity() == early.identity());
  });
  EXPECT_EQ(seen, (Values{5, 18, 3, 60, 2, 45}));
}

TEST(Tape, NothingIsRecordedOutsideItsScopeOrOnOtherThreads) {
  const Variable x = leaf({2});
  Tape tape;
  EXPECT_FALSE((x * x).requires_grad());
  tape.record([&] {
    std::jthread([&] { EXPECT_FALSE((x * x).requires_grad()); }).join();
    EXPECT_FALSE((x.detach() * 2).requires_grad());
    const Recording paused(nullptr);
    EXPECT_FALSE((x * x).requires_grad());
  });
  EXPECT_EQ(tape.size(), 0);
}

TEST(Tape, GradientsAddUpOverBackwardPasses) {
  const Variable x = leaf({3});
  differentiate([&] { return x * x; });
  differentiate([&] { return x * 10; });
  EXPECT_EQ(x.grad().dense().item(), 16);
}

TEST(Tape, ABufferThatAdditionSharedIsNotChangedInPlace) {
  const Variable a = leaf({1, 2});
  const Variable b = leaf({3, 4});
  differentiate([&] { return sum((a + b) * 2); });
  differentiate([&] { return sum(a * 5) + sum(matmul(a, doubles({1, 1}))); });
  EXPECT_TRUE(identical(a.grad().dense(), doubles({8, 8})));
  EXPECT_TRUE(identical(b.grad().dense(), doubles({2, 2})));
}

TEST(Tape, ALongChainNeedsNoDeepStack) {
  const Variable x = Variable::parameter(Tensor::from<float>({1}));
  const auto chain = [&] {
    Variable y = x;
    for (int i = 0; i < 300'000; ++i) y = y * x;
    return y;
  };
  differentiate(chain);
  EXPECT_EQ(x.grad().dense().item(), 300'001);
  Tape().record(chain);
}

TEST(Tape, SavesOnlyWhatTheWantedGradientsNeedAndDropsItAfterUse) {
  const Variable x = leaf({2});
  std::weak_ptr<Storage> needed;
  std::weak_ptr<Storage> unneeded;
  Tape tape;
  const Variable y = tape.record([&] {
    const Variable constant = doubles({5});
    const Variable shifted = x + 1;
    needed = constant.value().storage();
    unneeded = shifted.value().storage();
    return shifted * constant;
  });
  EXPECT_TRUE(unneeded.expired());
  EXPECT_FALSE(needed.expired());
  tape.backward(y);
  EXPECT_TRUE(needed.expired());
}

TEST(Tape, ASavedTensorThatWasChangedIsAnError) {
  const Variable x = leaf({2, 3});
  Tape tape;
  const Variable y = tape.record([&] { return sum(x * x); });
  *x.value().select(0, 1).mutable_data<double>() = 7;
  EXPECT_TRUE(throws<Error>([&] { tape.backward(y); }, "was changed after the forward pass"));
}

TEST(Tape, AGradientIsNeverCutSilently) {
  const Variable x = leaf({2});
  Tape first;
  const Variable y = first.record([&] { return x * x; });
  EXPECT_TRUE(throws<Error>([&] { differentiate([&] { return y * x; }); }, "another tape"));
  EXPECT_TRUE(throws<Error>([&] { first.backward(x * x); }, "did not record"));

  const auto without_backward = [&] {
    return record_outputs("floor", {doubles({2})}, {&x, 1}, nullptr)[0];
  };
  EXPECT_EQ(without_backward().item(), 2);
  EXPECT_TRUE(throws<Error>([&] { differentiate(without_backward); }, "floor has no backward"));

  first.backward(y);
  EXPECT_TRUE(throws<Error>([&] { first.backward(y); }, "already run"));
}

TEST(Tape, ANonScalarNeedsASeed) {
  const Variable x = leaf({1, 2});
  EXPECT_TRUE(throws([&] { differentiate([&] { return x * 2; }); }, "needs a seed"));
}

TEST(Gradient, AnEmbeddingsIsSparseWithRepeatedRowsMerged) {
  const Variable table = Variable::parameter(zeros({9, 1}));
  differentiate([&] { return sum(embedding(table, ints({7, 3, 0, 3}), /*padding_index=*/0)); });
  ASSERT_TRUE(table.grad().is_sparse());
  EXPECT_TRUE(identical(table.grad().ids(), ints({0, 3, 7})));
  EXPECT_EQ(table.grad().values().to_vector<double>(), (Values{0, 2, 1}));

  differentiate([&] { return sum(table); });
  EXPECT_FALSE(table.grad().is_sparse());
  EXPECT_EQ(table.grad().dense().to_vector<double>(), (Values{1, 1, 1, 3, 1, 1, 1, 2, 1}));
}

TEST(Gradient, APendingScaleAppliesOnlyToWhatCameBefore) {
  const Variable table = Variable::parameter(zeros({2, 1}));
  const auto look_up = [&] { return sum(embedding(table, ints({1}))); };
  for (const auto& forward :
       std::vector<std::function<Variable()>>{look_up, look_up, [&] { return sum(table); }, look_up,
                                              [&] { return sum(linear(ones({1}), table)); }}) {
    differentiate(forward);
    table.grad().scale_by(doubles({0.5}));
  }
  EXPECT_EQ(table.grad().dense().to_vector<double>(), (Values{0.625, 0.96875}));
}

TEST(Gradcheck, CatchesAWrongBackwardAndLeavesItsInputsAlone) {
  const Variable x = leaf({1, 2});
  const auto wrong = [](const std::vector<Variable>& inputs) {
    return record_op("twice", (inputs[0].detach() * 2).value(), {inputs[0]},
                     [](const Tensor& grad, GradSinks sinks) {
                       sinks[0].add(grad * doubles({2, 2.01}));
                     });
  };
  EXPECT_TRUE(throws<Error>([&] { gradcheck(wrong, {x}); },
                            "output element 1 by element 1 of input 0 is 2.01"));
  EXPECT_TRUE(identical(x.value(), doubles({1, 2})));
  EXPECT_FALSE(x.grad().defined());
}

}  // namespace
}  // namespace tapegrad::testing
