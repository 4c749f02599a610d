#include "ops/op_runner.h"

#include <cmath>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::testing {
namespace {

constexpr std::array kLayouts{Layout::kContiguous, Layout::kTransposed, Layout::kGapped};

/// The same values in a tensor of `options` that is laid out in another way.
Tensor laid_out(const Tensor& x, TensorOptions options, Layout layout) {
  Tensor result = Tensor::empty(x.shape(), options);
  if (x.rank() > 0 && layout == Layout::kTransposed) {
    result = Tensor::empty(x.transpose(0, -1).shape(), result.options()).transpose(0, -1);
  } else if (x.rank() > 0 && layout == Layout::kGapped) {
    result = full(x.shape().with(-1, x.size(-1) + 3), NAN, result.options())
                 .slice(-1, 1, 1 + x.size(-1));
  }
  kernels::copy_into(x, result);
  return result;
}

}  // namespace

Inputs make_inputs(const Sample& sample, TensorOptions options, Layout layout) {
  manual_seed(7);
  Inputs inputs;
  for (const Shape& shape : sample.shapes) {
    inputs.push_back(
        Variable::parameter(laid_out(uniform(shape, sample.low, sample.high), options, layout)));
  }
  return inputs;
}

NamedTensors run(const Sample& sample, TensorOptions options, Layout layout) {
  const Inputs inputs = make_inputs(sample, options, layout);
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

void expect_known_answers(const OpRecord& record, TensorOptions options, double tolerance) {
  for (size_t i = 0; i < record.answers.size(); ++i) {
    const KnownAnswer& answer = record.answers[i];
    Inputs inputs;
    for (const Tensor& input : answer.inputs)
      inputs.emplace_back(kernels::converted(input, options.dtype).to(options.device));
    const Variable output = answer.call(inputs);
    EXPECT_EQ(output.dtype(),
              is_floating(answer.expected.dtype()) ? options.dtype : answer.expected.dtype());
    EXPECT_TRUE(all_close(output.value(), answer.expected, tolerance, tolerance)) << "answer " << i;
  }
}

const OpRecords& all_records() {
  static const OpRecords records = [] {
    OpRecords all;
    for (const auto family :
         {elementwise_records, reduction_records, shape_records, indexing_records, loss_records,
          product_records, network_records, sequence_records, recurrent_records}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return records;
}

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

bool is_small(const Sample& sample) {
  return std::ranges::all_of(sample.shapes, [](const Shape& shape) { return shape.numel() < 200; });
}

double largest_of(const Tensor& x) {
  double largest = 1;
  for (const double value : x.to_vector<double>()) largest = std::max(largest, std::abs(value));
  return largest;
}

void expect_match_with_reference(const Sample& sample, TensorOptions options, Layout layout) {
  const NamedTensors tuned = run(sample, options, layout);
  for (const auto& [name, expected] : run(sample, {DType::kFloat64}, Layout::kContiguous)) {
    EXPECT_TRUE(tuned.at(name).device() == options.device) << name;
    EXPECT_TRUE(all_close(tuned.at(name), expected, 1e-5, 2e-6 * largest_of(expected))) << name;
  }
}

}  // namespace tapegrad::testing
