#include <cmath>

#include "cuda/on_gpu.h"
#include "ops/op_runner.h"
#include "support/throws.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/clip.h"
#include "tapegrad/optim/sgd.h"

namespace tapegrad::testing {
namespace {

using Cuda = OnGpu;

const TensorOptions kFloats{.device = kGpu};

TEST_F(Cuda, EveryOpGivesTheKnownAnswers) {
  for_each_record([](const OpRecord& record) { expect_known_answers(record, kFloats, 1e-6); });
}

TEST_F(Cuda, EveryOpMatchesTheReferenceInValueAndGradient) {
  for_each_sample([](const Sample& sample, Layout layout) {
    expect_match_with_reference(sample, kFloats, layout);
  });
}

TEST_F(Cuda, DropoutHasTheMasksOfTheCpu) {
  const auto dropped = [](TensorOptions options) {
    set_random_state({.seed = 0x0123456789ABCDEF, .step = 3, .site = 9});
    return dropout(ones({1001}, options), 0.3).value();
  };
  EXPECT_TRUE(identical(dropped(kFloats), dropped({})));
}

TEST_F(Cuda, IntegersKeepEveryDigit) {
  const int64_t large = (int64_t{1} << 60) + 1;
  const Variable x = ints({large, 5, -2}).to(kGpu);
  EXPECT_EQ((x + large).value().to_vector<int64_t>(),
            (std::vector{2 * large, large + 5, large - 2}));
  EXPECT_EQ(sum(x).value().to_vector<int64_t>()[0], large + 3);
  EXPECT_EQ(index_select(x, 0, ints({0})).value().to_vector<int64_t>()[0], large);
}

TEST_F(Cuda, OptimizersAndClippingFollowTheCpuOnDenseAndSparseGradients) {
  const auto train = [](Device device, bool adamw) {
    manual_seed(1);
    const Variable table = Variable::parameter(normal({900, 5}, 0, 1, {.device = device}));
    const Variable weight = Variable::parameter(normal({1001, 5}, 0, 1, {.device = device}));
    const std::vector<optim::ParameterGroup> groups{{{table}}, {{weight}, {}, 0.1}};
    optim::AdamW adam(groups, {.lr = 0.01, .weight_decay = 0});
    optim::SGD sgd(groups, {.lr = 0.1, .momentum = 0.9, .nesterov = true});
    optim::Optimizer& optimizer = adamw ? static_cast<optim::Optimizer&>(adam) : sgd;
    for (int64_t step = 0; step < 4; ++step) {
      Tape tape;
      tape.backward(tape.record([&] {
        return cross_entropy(linear(embedding(table, ints({step, 899, 899})), weight),
                             ints({0, 1, 2}));
      }));
      optim::clip_grad_norm_({table, weight}, 0.5);
      optimizer.step();
      optimizer.zero_grad();
    }
    return concat({table, weight}).value();
  };
  for (const bool adamw : {false, true}) {
    EXPECT_TRUE(all_close(train(kGpu, adamw), train({}, adamw), 1e-5, 1e-6));
  }
}

TEST_F(Cuda, TheNormSpansDtypesAndDevices) {
  std::vector<Variable> parameters;
  for (const TensorOptions kind : {kFloats, kFloats.with(DType::kFloat64), TensorOptions()}) {
    parameters.push_back(Variable::parameter(zeros({3}, kind)));
    parameters.back().grad().add(full({3}, 2, kind));
  }
  EXPECT_EQ(optim::clip_grad_norm_(parameters, 3).item(), 6);
  EXPECT_NEAR(optim::clip_grad_norm_(parameters, 100).item(), 3, 1e-5);
}

TEST_F(Cuda, ACopyLargerThanThePinnedBuffersArrivesWhole) {
  const Tensor x = arange(4'500'003);
  EXPECT_EQ(x.to(kGpu).to_vector<int64_t>(), x.to_vector<int64_t>());
}

TEST_F(Cuda, UploadsDoNotOverwriteWhatQueuedKernelsHaveYetToRead) {
  // Enough small ones to go round the pinned buffers, and some too large to go up with others.
  for (const auto& [elements, count] : {std::pair(100'000, 90), {300'000, 4}}) {
    Variable total = zeros({}, kFloats);
    for (int i = 1; i <= count; ++i) total = total + select(full({elements}, i).to(kGpu), 0, -1);
    EXPECT_EQ(total.item(), count * (count + 1) / 2);
  }
}

TEST_F(Cuda, RowsWithOneIdAreAllAddedHoweverManyTheyAre) {
  std::vector<int64_t> ids(200, 2);
  ids[70] = 0;
  const Variable table = Variable::parameter(zeros({3, 6}, kFloats));
  Tape tape;
  tape.backward(
      tape.record([&] { return sum(embedding(table, ints(ids)) * arange(200).unsqueeze(1)); }));
  EXPECT_EQ(table.grad().dense().select(1, 5).to_vector<float>(),
            (std::vector<float>{70, 0, 19830}));
}

TEST_F(Cuda, TheGradientOfAMoveGoesBackThroughEachDevice) {
  if (cuda_device_count() < 2) GTEST_SKIP() << "a peer copy needs another GPU";
  const Device last = Device::cuda(1);
  const Variable x = Variable::parameter(Tensor::from<float>({1, 2, 3, 4}, {2, 2}));
  Tape tape;
  const Variable y = tape.record([&] { return to(to(transpose(x, 0, 1), kGpu) * 3, last); });
  EXPECT_TRUE(y.value().device() == last);
  EXPECT_EQ(y.value().to_vector<float>(), (std::vector<float>{3, 9, 6, 12}));
  tape.backward(y, Tensor::from<float>({1, 2, 3, 4}, {2, 2}));
  EXPECT_TRUE(x.grad().dense().device().is_cpu());
  EXPECT_EQ(x.grad().dense().to_vector<float>(), (std::vector<float>{3, 9, 6, 12}));
}

TEST_F(Cuda, NothingIsComputedOnAnotherDeviceSilently) {
  const Tensor x = ones({2, 2}, kFloats);
  EXPECT_TRUE(throws([&] { matmul(x, ones({2, 2})); }, "cannot mix cuda:0 and cpu"));
  EXPECT_TRUE(throws([&] { x + Variable::parameter(ones({2})); }, "is on cpu"));
  EXPECT_TRUE(throws([&] { concat({ones({2, 2}), x}); }, "cannot mix cpu and cuda:0"));
  EXPECT_TRUE(throws([&] { x.data<float>(); }, "is on cuda:0"));
  EXPECT_TRUE(throws([&] { softmax(cast(x, DType::kFloat64)); }, "takes float32"));
  EXPECT_TRUE(throws([&] { x.to(Device::cuda(cuda_device_count())); }, "the last GPU is"));
}

TEST_F(Cuda, ColumnSumsAddEveryPieceOfALongOrWideMatrix) {
  // One piece of rows, a group and one more, and three levels of groups.
  for (const auto& [rows, width] : {std::pair(7, 1030), {130, 33}, {8229, 32}}) {
    const Variable x = remainder(arange(int64_t{rows} * width).view({rows, width}), 7.0);
    EXPECT_TRUE(identical(sum(x.value().to(kGpu), {0}).value(), sum(x, {0}).value())) << rows;
  }
}

TEST_F(Cuda, ColumnSumsRepeatTheirBitsWhicheverBlockFinishesLast) {
  const Tensor x = normal({4200, 32}, 0, 1, kFloats);
  const Tensor first = sum(x, {0}).value();
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(identical(sum(x, {0}).value(), first));
}

TEST_F(Cuda, BiasesGetTheColumnSumsThatLaterKernelsLeave) {
  const auto block = [](const Inputs& x) {
    const Variable inner = linear(x[0], x[1], x[2], Activation::kGelu);
    // The second sum is written to before its layer's backward, and so has to be found again.
    const Variable shared = linear(inner, x[1], x[3]);
    const Variable first = shared * 2;
    return layer_norm(linear(first, x[1], x[4]), x[2], x[3], {.dropout = 0.5}) +
           layer_norm(shared, x[3], x[4]);
  };
  expect_match_with_reference({{{37, 6}, {6, 6}, {6}, {6}, {6}}, block}, kFloats,
                              Layout::kContiguous);
}

TEST_F(Cuda, DISABLED_AnOverrunForTheSanitizersToFind) {
  const Tensor x = Tensor::empty({100}, kFloats);
  const Tensor ids = ints({100});  // Ops check their ids, and kernels do not.
  kernels::backend_of(x).gather_rows(x.unsqueeze(1), ids, x.slice(0, 0, 1).unsqueeze(1));
  x.to(Device());
}

TEST_F(Cuda, RunningOutOfMemoryIsAnErrorThatLeavesTheGpuUsable) {
  EXPECT_TRUE(
      throws<OutOfMemoryError>([] { Tensor::empty({int64_t{1} << 40}, kFloats); }, "batch size"));
  EXPECT_EQ(sum(ones({100}, kFloats)).item(), 100);
}

}  // namespace
}  // namespace tapegrad::testing
