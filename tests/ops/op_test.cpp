#include <cmath>
#include <fstream>
#include <set>

#include "ops/op_runner.h"
#include "support/instruction_set.h"
#include "support/throws.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::testing {
namespace {

TEST(EveryOp, HasARecordWithASmallSampleAndAKnownAnswer) {
  std::set<std::string> declared;
  std::ifstream names(OP_NAMES);
  for (std::string name; names >> name;) declared.insert(name);
  std::set<std::string> recorded;
  for (const OpRecord& record : all_records()) {
    if (std::ranges::any_of(record.samples, is_small) && !record.answers.empty())
      recorded.insert(record.name);
  }
  EXPECT_EQ(recorded, declared);
}

TEST(EveryOp, PassesTheGradientCheck) {
  for_each_sample([](const Sample& sample, Layout layout) {
    if (!is_small(sample)) return;
    const Inputs inputs = make_inputs(sample, {DType::kFloat64}, layout);
    if (!is_floating(sample.call(inputs).dtype())) return;
    gradcheck(sample.call, inputs, {.eps = 1e-6, .atol = 1e-5, .rtol = 1e-3});
  });
}

TEST(EveryOp, GivesTheKnownAnswersOnTheReference) {
  for_each_record(
      [](const OpRecord& record) { expect_known_answers(record, {DType::kFloat64}, 1e-7); });
}

TEST(EveryOp, RefusesBadArgumentsAndSaysWhy) {
  for_each_record([](const OpRecord& record) {
    for (const Refusal& refusal : record.refusals) {
      const Inputs inputs = make_inputs({refusal.shapes}, {}, Layout::kContiguous);
      EXPECT_TRUE(throws<Error>([&] { refusal.call(inputs); }, refusal.message));
    }
  });
}

TEST(EveryOp, GivesAnInputItsGradientWhenTheOthersAreFrozen) {
  for_each_sample([](const Sample& sample, Layout layout) {
    if (!is_small(sample) || layout != Layout::kContiguous) return;
    const NamedTensors together = run(sample, {}, layout);
    for (size_t wanted = 0; wanted < sample.shapes.size(); ++wanted) {
      const std::string name = "gradient " + std::to_string(wanted);
      if (!together.contains(name)) continue;
      const Inputs inputs = make_inputs(sample, {}, layout);
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i].set_requires_grad(i == wanted);
      Tape tape;
      const Variable output = tape.record([&] { return sample.call(inputs); });
      tape.backward(output, uniform(output.shape(), -1, 1));
      EXPECT_TRUE(identical(inputs[wanted].grad().dense(), together.at(name)));
    }
  });
}

using TunedOps = OnEachInstructionSet;

TEST_F(TunedOps, GiveTheKnownAnswers) {
  for_each_record([](const OpRecord& record) { expect_known_answers(record, {}, 1e-6); });
}

TEST_F(TunedOps, MatchTheReferenceInValueAndGradient) {
  for_each_sample(
      [](const Sample& sample, Layout layout) { expect_match_with_reference(sample, {}, layout); });
}

TEST_F(TunedOps, GiveTheSameBitsAtAnyThreadCount) {
  for_each_sample([](const Sample& sample, Layout layout) {
    if (is_small(sample)) return;
    set_num_threads(1);
    const NamedTensors alone = run(sample, {}, layout);
    for (const int threads : {7, 2}) {
      set_num_threads(threads);
      EXPECT_TRUE(identical(run(sample, {}, layout), alone));
    }
  });
}

TEST_F(TunedOps, GiveARowTheSameBitsAloneAndInABatch) {
  const Tensor rows = normal({201, 900}, 0, 1);
  const Tensor weight = normal({203, 900}, 0, 1);
  const Tensor together = linear(rows, weight).value();
  for (const int64_t row : {0, 100, 200}) {
    EXPECT_TRUE(identical(linear(rows.select(0, row), weight).value(), together.select(0, row)));
  }
}

TEST_F(TunedOps, GiveARowOfATinyProductTheBitsThatItHasInALargeOne) {
  const Tensor rows = normal({100, 7}, 0, 1);
  const Tensor columns = normal({7, 9}, 0, 1);
  EXPECT_TRUE(identical(matmul(rows.slice(0, 0, 3), columns).value(),
                        matmul(rows, columns).value().slice(0, 0, 3)));
}

TEST_F(TunedOps, DivideExtremeValuesAsTheReferenceDoes) {
  const Tensor a =
      Tensor::from<float>({-INFINITY, -3e30F, -7, -1e-30F, 0, 0.3F, 1e9F, NAN}, {8, 1});
  const Tensor b = Tensor::from<float>({-INFINITY, -0.1F, 0, 3, 1e20F, INFINITY});
  using Function = Variable (*)(Operand, Operand);
  for (const Function op : std::vector<Function>{remainder, floor_divide}) {
    const Variable expected = cast(op(cast(a, DType::kFloat64), b), DType::kFloat32);
    EXPECT_TRUE(all_close(op(a, b).value(), expected.value(), 1e-6, 0));
  }
  EXPECT_TRUE(identical(floor_divide(ints({INT64_MIN}), -1).value(), ints({INT64_MIN})));
}

TEST_F(TunedOps, ConvertToAndFromNarrowFloatsAsTheirClassesDo) {
  std::vector<float> values{0, -0.0F, 1e-8F, 6e-8F, 1e-5F, 65519, 65520, -1e30F, INFINITY};
  std::ranges::copy(normal({100}, 0, 100).to_vector<float>(), std::back_inserter(values));
  const auto check = [&]<class Narrow>(Narrow) {
    std::vector<float> expected = values;
    for (float& value : expected) value = Narrow(value);
    const Variable narrow = cast(Tensor::from(values), dtype_of<Narrow>());
    EXPECT_TRUE(identical(cast(narrow, DType::kFloat32).value(), Tensor::from(expected)));
  };
  check(Float16());
  check(BFloat16());
}

TEST_F(TunedOps, HandleExtremeValuesAsTheReferenceDoes) {
  const Tensor extremes = Tensor::from<float>(
      {-INFINITY, -1e30F, -200, -30, -1e-30F, 0, 1e-40F, 1e-8F, 30, 88, 200, 1e30F, INFINITY, NAN});
  using Function = Variable (*)(Variable);
  int index = 0;
  for (const Function op : std::vector<Function>{
           abs,       exp, log, sqrt, rsqrt, tanh,  sigmoid, softplus, relu, gelu,
           gelu_tanh, sin, cos, erf,  log1p, floor, round,   sign,     silu, logsigmoid}) {
    const Variable expected = cast(op(cast(extremes, DType::kFloat64)), DType::kFloat32);
    EXPECT_TRUE(all_close(op(extremes).value(), expected.value(), 1e-5, 1e-12)) << "op " << index++;
  }
  const Tensor poisoned = Tensor::from<float>({1, NAN, 2});
  EXPECT_TRUE(std::isnan(sum(softmax(poisoned)).item()));
  EXPECT_TRUE(std::isnan(cross_entropy(poisoned.unsqueeze(0), ints({0})).item()));
}

}  // namespace
}  // namespace tapegrad::testing
