#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

#include "ops/op_record.h"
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

enum class Layout { kContiguous, kTransposed, kGapped };
constexpr std::array kLayouts{Layout::kContiguous, Layout::kTransposed, Layout::kGapped};

/// The same values in a tensor of `dtype` that is laid out in another way.
Tensor laid_out(const Tensor& x, DType dtype, Layout layout) {
  Tensor result = Tensor::empty(x.shape(), {.dtype = dtype});
  if (x.rank() > 0 && layout == Layout::kTransposed) {
    result = Tensor::empty(x.transpose(0, -1).shape(), result.options()).transpose(0, -1);
  } else if (x.rank() > 0 && layout == Layout::kGapped) {
    result = full(x.shape().with(-1, x.size(-1) + 3), NAN, result.options())
                 .slice(-1, 1, 1 + x.size(-1));
  }
  kernels::copy_into(x, result);
  return result;
}

/// The values are drawn as float32, so both backends get the very same numbers.
Inputs make_inputs(const Sample& sample, DType dtype, Layout layout) {
  manual_seed(7);
  Inputs inputs;
  for (const Shape& shape : sample.shapes) {
    inputs.push_back(
        Variable::parameter(laid_out(uniform(shape, sample.low, sample.high), dtype, layout)));
  }
  return inputs;
}

/// The output and, if it has a gradient, that of each input.
NamedTensors run(const Sample& sample, DType dtype, Layout layout) {
  const Inputs inputs = make_inputs(sample, dtype, layout);
  Tape tape;
  const Variable output = tape.record([&] { return sample.call(inputs); });
  NamedTensors results{{"the output", output.value()}};
  if (output.is_leaf()) return results;

  tape.backward(output, uniform(output.shape(), -1, 1));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].grad().defined())
      results["gradient " + std::to_string(i)] = inputs[i].grad().dense();
  }
  return results;
}

void expect_known_answers(const OpRecord& record, DType dtype, double tolerance) {
  for (size_t i = 0; i < record.answers.size(); ++i) {
    const KnownAnswer& answer = record.answers[i];
    Inputs inputs;
    for (const Tensor& input : answer.inputs) inputs.emplace_back(kernels::converted(input, dtype));
    const Variable output = answer.call(inputs);
    EXPECT_EQ(output.dtype(),
              is_floating(answer.expected.dtype()) ? dtype : answer.expected.dtype());
    EXPECT_TRUE(all_close(output.value(), answer.expected, tolerance, tolerance)) << "answer " << i;
  }
}

const OpRecords& all_records() {
  static const OpRecords records = [] {
    OpRecords all;
    for (const auto family :
         {elementwise_records, shape_records, product_records, network_records}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return records;
}

/// Runs `check(record)` for every op, with the op's name on any failure.
void for_each_record(const std::function<void(const OpRecord&)>& check) {
  for (const OpRecord& record : all_records()) {
    SCOPED_TRACE(record.name);
    EXPECT_NO_THROW(check(record));
  }
}

void for_each_sample(const std::function<void(const Sample&, Layout)>& check) {
  for_each_record([&](const OpRecord& record) {
    for (size_t i = 0; i < record.samples.size(); ++i) {
      for (const Layout layout : kLayouts) {
        SCOPED_TRACE("sample " + std::to_string(i) + ", layout " +
                     std::to_string(static_cast<int>(layout)));
        EXPECT_NO_THROW(check(record.samples[i], layout));
      }
    }
  });
}

/// Larger samples are for the tiling of the tuned kernels; a Jacobian of them would take minutes.
bool is_small(const Sample& sample) {
  return std::ranges::all_of(sample.shapes, [](const Shape& shape) { return shape.numel() < 200; });
}

TEST(EveryOp, HasARecordWithASmallSampleAndAKnownAnswer) {
  std::set<std::string> declared;
  for (const auto& header : std::filesystem::directory_iterator(OPS_HEADERS)) {
    std::ifstream lines(header.path());
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("Variable ") && !line.starts_with("std::vector<Variable> ")) continue;
      declared.insert(line.substr(line.find(' ') + 1, line.find('(') - line.find(' ') - 1));
    }
  }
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
    const Inputs inputs = make_inputs(sample, DType::kFloat64, layout);
    if (!is_floating(sample.call(inputs).dtype())) return;
    gradcheck(sample.call, inputs, {.eps = 1e-6, .atol = 1e-5, .rtol = 1e-3});
  });
}

TEST(EveryOp, GivesTheKnownAnswersOnTheReference) {
  for_each_record(
      [](const OpRecord& record) { expect_known_answers(record, DType::kFloat64, 1e-7); });
}

TEST(EveryOp, RefusesBadArgumentsAndSaysWhy) {
  for_each_record([](const OpRecord& record) {
    for (const Refusal& refusal : record.refusals) {
      const Inputs inputs = make_inputs({refusal.shapes}, DType::kFloat32, Layout::kContiguous);
      EXPECT_TRUE(throws<Error>([&] { refusal.call(inputs); }, refusal.message));
    }
  });
}

TEST(EveryOp, GivesAnInputItsGradientWhenTheOthersAreFrozen) {
  for_each_sample([](const Sample& sample, Layout layout) {
    if (!is_small(sample) || layout != Layout::kContiguous) return;
    const NamedTensors together = run(sample, DType::kFloat32, layout);
    for (size_t wanted = 0; wanted < sample.shapes.size(); ++wanted) {
      const std::string name = "gradient " + std::to_string(wanted);
      if (!together.contains(name)) continue;
      const Inputs inputs = make_inputs(sample, DType::kFloat32, layout);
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
  for_each_record(
      [](const OpRecord& record) { expect_known_answers(record, DType::kFloat32, 1e-6); });
}

TEST_F(TunedOps, MatchTheReferenceInValueAndGradient) {
  for_each_sample([](const Sample& sample, Layout layout) {
    const NamedTensors tuned = run(sample, DType::kFloat32, layout);
    for (const auto& [name, expected] : run(sample, DType::kFloat64, Layout::kContiguous)) {
      // A sum's rounding error goes with its largest terms, however small the sum turns out.
      double largest = 1;
      for (const double value : expected.to_vector<double>())
        largest = std::max(largest, std::abs(value));
      EXPECT_TRUE(all_close(tuned.at(name), expected, 1e-5, 2e-6 * largest)) << name;
    }
  });
}

TEST_F(TunedOps, GiveTheSameBitsAtAnyThreadCount) {
  for_each_sample([](const Sample& sample, Layout layout) {
    if (is_small(sample)) return;
    set_num_threads(1);
    const NamedTensors alone = run(sample, DType::kFloat32, layout);
    for (const int threads : {7, 2}) {
      set_num_threads(threads);
      EXPECT_TRUE(identical(run(sample, DType::kFloat32, layout), alone));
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

TEST_F(TunedOps, HandleExtremeValuesAsTheReferenceDoes) {
  const Tensor extremes = Tensor::from<float>(
      {-INFINITY, -1e30F, -200, -30, -1e-30F, 0, 1e-40F, 1e-8F, 30, 88, 200, 1e30F, INFINITY, NAN});
  using Function = Variable (*)(Variable);
  int index = 0;
  for (const Function op : std::vector<Function>{abs, exp, log, sqrt, rsqrt, tanh, sigmoid,
                                                 softplus, relu, gelu, gelu_tanh}) {
    const Variable expected = cast(op(cast(extremes, DType::kFloat64)), DType::kFloat32);
    EXPECT_TRUE(all_close(op(extremes).value(), expected.value(), 1e-5, 1e-12)) << "op " << index++;
  }
  const Tensor poisoned = Tensor::from<float>({1, NAN, 2});
  EXPECT_TRUE(std::isnan(sum(softmax(poisoned)).item()));
  EXPECT_TRUE(std::isnan(cross_entropy(poisoned.unsqueeze(0), ints({0})).item()));
}

}  // namespace
}  // namespace tapegrad::testing
