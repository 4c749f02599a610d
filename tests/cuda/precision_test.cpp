#include <cmath>

#include "cuda/on_gpu.h"
#include "ops/op_runner.h"
#include "tapegrad/autograd/recompute.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/cached.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/optim/adamw.h"

namespace tapegrad::testing {
namespace {

using Mixed = OnGpu;
using kernels::converted;
using Lengths = std::vector<int64_t>;

/// The same call on inputs that bfloat16 holds exactly.
Sample rounded(Sample sample) {
  sample.call = [call = sample.call](Inputs inputs) {
    for (Variable& x : inputs) x = cast(cast(x, DType::kBFloat16), x.dtype());
    return call(inputs);
  };
  return sample;
}

/// bfloat16 rounds by up to 2^-8. Allow that twice on an element, and twice on the largest term.
/// The terms are taken to be as large as the results, unless `term` is larger.
void expect_match_in_bfloat16(const Sample& sample, Device gpu, Layout layout, double term = 0) {
  const PrecisionScope scope(Precision::kBFloat16);
  const NamedTensors results = run(sample, {DType::kBFloat16, gpu}, layout);
  for (const auto& [name, expected] :
       run(rounded(sample), {DType::kFloat64}, Layout::kContiguous)) {
    const double largest = std::max(largest_of(expected), term);
    EXPECT_TRUE(all_close(results.at(name), expected, 0x1p-7, 0x1p-7 * largest)) << name;
  }
}

/// Attention's backward subtracts the rounded output from the values, so for a query with one key,
/// terms as large as the inputs cancel to zero.
constexpr double kAttentionTerm = 2;

TEST_F(Mixed, EveryOpTakesBFloat16) {
  for_each_record([](const OpRecord& record) {
    for (const Sample& sample : record.samples) {
      // With dropout on heads of this size, cuDNN draws its own masks.
      if (record.name == "attention" && sample.shapes[0][2] % 8 == 0) continue;
      if (record.name == "matmul" && !is_small(sample)) continue;  // Slow to emulate.
      for (const Layout layout : {Layout::kContiguous, Layout::kGapped}) {
        if (is_small(sample) || layout == Layout::kContiguous)
          expect_match_in_bfloat16(sample, kGpu, layout,
                                   record.name == "attention" ? kAttentionTerm : 0);
      }
    }
  });
}

TEST_F(Mixed, AttentionOnCudnnMatchesTheReferenceOnEachGpu) {
  const auto self = [](const Lengths& lengths, int64_t size, bool causal) -> Sample {
    const Sequences sequences(lengths);
    return {{{sequences.tokens(), 3, 2, size}},  // Side by side, as one product leaves them.
            CALL(attention(select(x[0], 1, 0), select(x[0], 1, 1), select(x[0], 1, 2), sequences,
                           sequences, {.causal = causal}))};
  };
  const Sample first_tokens{
      {{3, 2, 32}, {40, 2, 32}, {40, 2, 32}},
      CALL(attention(x[0], x[1], x[2], Sequences::uniform(3, 1), Sequences(Lengths{1, 30, 9})))};
  const Sequences two(Lengths{4, 5});
  const Sample head_major{{{2, 9, 32}},
                          CALL(attention(transpose(x[0], 0, 1), transpose(x[0], 0, 1),
                                         transpose(x[0], 0, 1), two, two, {.scale = 0.02}))};
  const Sample only_values_with_gaps{{{9, 2, 32}, {9, 3, 2, 32}},
                                     CALL(attention(x[0], x[0], select(x[1], 1, 2), two, two))};
  for (int gpu = 0; gpu < std::min(cuda_device_count(), 2); ++gpu) {
    for (const Sample& sample :
         {head_major, only_values_with_gaps, self({64, 1, 0, 130, 7, 2, 2, 3, 5}, 64, false),
          self({9, 20}, 32, true), first_tokens}) {
      expect_match_in_bfloat16(sample, Device::cuda(gpu), Layout::kContiguous, kAttentionTerm);
    }
  }
}

TEST_F(Mixed, CudnnDropsItsShareOfWeightsAndTheSameOnesInBackward) {
  // With equal scores and the identity for values, the output is the matrix of weights.
  constexpr int64_t kTokens = 64;
  const Variable identity =
      cast(eq(arange(kTokens).unsqueeze(1), arange(kTokens)), DType::kFloat32);
  const auto weights_on = [&](Device device, uint32_t site) {
    const PrecisionScope scope(Precision::kBFloat16);
    set_random_state({.seed = 5, .site = site});
    const Tensor zero = zeros({kTokens, 1, kTokens}, {.device = device});
    const Variable values = Variable::parameter(identity.value().unsqueeze(1).to(device));
    const Sequences one = Sequences::uniform(1, kTokens);
    Tape tape;
    const Variable out =
        tape.record([&] { return attention(zero, zero, values, one, one, {.dropout = 0.5}); });
    tape.backward(out, values.value());
    EXPECT_TRUE(all_close(values.grad().dense().transpose(0, 2), out.value(), 0, 0));
    return converted(out.value(), DType::kFloat32);
  };
  for (int gpu = 0; gpu < std::min(cuda_device_count(), 2); ++gpu) {
    const Tensor weights = weights_on(Device::cuda(gpu), 0);
    EXPECT_NEAR(mean(eq(weights, 0)).item(), 0.5, 0.04);  // Five deviations.
    EXPECT_EQ(max(weights).item(), 2.0 / kTokens);
    EXPECT_TRUE(identical(weights_on(Device::cuda(gpu), 0), weights));
    EXPECT_FALSE(identical(weights_on(Device::cuda(gpu), 1), weights));
    EXPECT_FALSE(identical(weights_on({}, 0), weights)) << "our own kernel ran, not cuDNN's";
  }
}

/// What cuDNN's dropout multiplies each weight by, as [heads, queries, keys] for each sequence. The
/// scores are equal, and each run shows the weights of as many keys as a head has elements.
std::vector<Tensor> read_masks(const Sequences& sequences, const Shape& shape, Device gpu,
                               double dropout) {
  const int64_t size = shape[2];
  const Tensor zero = zeros(shape, {.device = gpu});
  std::vector<int64_t> positions;
  for (int64_t i = 0; i < sequences.count(); ++i)
    std::ranges::copy(arange(sequences.length(i)).to_vector<int64_t>(),
                      std::back_inserter(positions));
  std::vector<Variable> parts;
  for (int64_t first = 0; first < sequences.longest(); first += size) {
    const Variable chosen = eq(ints(positions, {shape[0], 1, 1}) - first, arange(size));
    manual_seed(3);
    parts.push_back(
        attention(zero, zero, chosen * (zero + 1), sequences, sequences, {.dropout = dropout}));
  }
  const Variable factors = cast(to(gt(concat(parts, 2), 0), {}), DType::kFloat64) / (1 - dropout);
  std::vector<Tensor> masks;
  masks.reserve(sequences.count());
  for (int64_t i = 0; i < sequences.count(); ++i) {
    masks.push_back(factors.value()
                        .slice(0, sequences.start(i), sequences.start(i + 1))
                        .slice(2, 0, sequences.length(i))
                        .transpose(0, 1));
  }
  return masks;
}

TEST_F(Mixed, CudnnsGradientsWithDropoutAreThoseOfItsOwnMasks) {
  constexpr double kDropout = 0.1;
  const Sequences sequences(Lengths{37, 140, 1, 64});
  const Shape shape{sequences.tokens(), 2, 64};
  for (int index = 0; index < std::min(cuda_device_count(), 2); ++index) {
    const Device gpu = Device::cuda(index);
    const PrecisionScope scope(Precision::kBFloat16);
    full({1 << 22}, NAN, {.device = gpu});  // Which memory that is not initialised will hold.
    const std::vector<Tensor> masks = read_masks(sequences, shape, gpu, kDropout);

    const auto spelled_out = [&](const Inputs& x) {
      std::vector<Variable> outputs;
      for (int64_t i = 0; i < sequences.count(); ++i) {
        const auto own = [&](int role) {
          return transpose(slice(x[role], 0, sequences.start(i), sequences.start(i + 1)), 0, 1);
        };
        const Variable weights = softmax(matmul(own(0), transpose(own(1), 1, 2)) / 8) * masks[i];
        outputs.push_back(transpose(matmul(weights, own(2)), 0, 1));
      }
      return concat(outputs);
    };
    const auto call = [&](const Inputs& x) {
      const RandomState outer = random_state();
      manual_seed(3);
      Variable out = x[0].device().is_cpu()
                         ? spelled_out(x)
                         : attention(x[0], x[1], x[2], sequences, sequences, {.dropout = kDropout});
      set_random_state(outer);
      return out;
    };
    expect_match_in_bfloat16({{shape, shape, shape}, call}, gpu, Layout::kContiguous,
                             kAttentionTerm);
  }
}

/// A layer whose results are exact in float32, and whose factors fit neither TF32 nor bfloat16.
NamedTensors run_layer(Precision precision, bool recomputed = false) {
  const auto parameter = [](const Shape& shape, double value) {
    return Variable::parameter(full(shape, value, {.device = kGpu}));
  };
  const Variable x = parameter({256, 256}, 1 + 0x1p-13);
  const Variable weight = parameter({256, 256}, 1);
  const Variable bias = parameter({256}, 0);
  // With an epilogue, cuBLASLt may not find a TF32 kernel, and is free to take a float32 one.
  const auto layer = [=] {
    return precision == Precision::kTf32 ? linear(x, weight) + bias : linear(x, weight, bias);
  };
  Tape tape;
  const Variable y = tape.record([&] {
    const PrecisionScope scope(precision);
    return recomputed ? recompute(layer) : layer();
  });
  tape.backward(y, ones(y.shape()));
  return {{"y", y.value()}, {"weight", weight.grad().dense()}, {"bias", bias.grad().dense()}};
}

TEST_F(Mixed, BackwardHasThePrecisionOfItsForwardAndWeightsGetFloat32Gradients) {
  const auto layer = [](double value, DType dtype) -> NamedTensors {
    return {{"y", full({256, 256}, value, {dtype})},
            {"weight", full({256, 256}, value)},
            {"bias", full({256}, 256)}};
  };
  EXPECT_TRUE(identical(run_layer(Precision::kFloat32), layer(256 + 0x1p-5, DType::kFloat32)));
  EXPECT_TRUE(identical(run_layer(Precision::kTf32), layer(256, DType::kFloat32)));
  EXPECT_TRUE(identical(run_layer(Precision::kBFloat16), layer(256, DType::kBFloat16)));
  EXPECT_TRUE(identical(run_layer(Precision::kBFloat16, true), layer(256, DType::kBFloat16)));
}

TEST_F(Mixed, TheOptimizerKeepsTheBFloat16CopiesUpToDate) {
  const PrecisionScope scope(Precision::kBFloat16);
  const Tensor together = normal({3, 6, 6}, 0, 1, {.device = kGpu});
  const Variable dense = Variable::parameter(together.select(0, 0));
  const Variable sparse = Variable::parameter(together.select(0, 1));
  const Variable strided = Variable::parameter(together.select(0, 2).transpose(0, 1));
  const Tensor identity =
      cast(eq(arange(6).unsqueeze(1), arange(6)), DType::kFloat32).value().to(kGpu);
  for (const auto& parameters : {std::vector{dense, sparse}, {dense, sparse, strided}}) {
    optim::AdamW optimizer(parameters, {.lr = 0.5, .weight_decay = 0});
    Tape tape;
    tape.backward(
        tape.record([&] { return sum(linear(embedding(sparse, ints({4})), dense) * strided); }));
    optimizer.step();
    optimizer.zero_grad();
    EXPECT_EQ(kernels::find_cached_conversion(together, DType::kBFloat16).defined(),
              parameters.size() == 2);
    EXPECT_TRUE(identical(linear(identity, together.view({18, 6})).value(),
                          converted(together.view({18, 6}).transpose(0, 1), DType::kBFloat16)));
  }
}

TEST_F(Mixed, ABiasMayLieAnywhere) {
  const PrecisionScope scope(Precision::kBFloat16);
  const Tensor biases = cast(arange(9), DType::kFloat32).value().to(kGpu);
  const Tensor x = zeros({8, 8}, biases.options());
  EXPECT_EQ(sum(linear(x, x, biases.slice(0, 1, 9))).item(), 8 * 36);
}

TEST_F(Mixed, AWeightsBFloat16CopyGoesWithItsNextWrite) {
  const PrecisionScope scope(Precision::kBFloat16);
  const Tensor weight = full({1, 1}, 2, {.device = kGpu});
  const Tensor x = ones({1}, weight.options());
  EXPECT_EQ(linear(x, weight).item(), 2);
  kernels::copy_into(full({}, 3), weight);
  EXPECT_EQ(linear(x, weight).item(), 3);
}

}  // namespace
}  // namespace tapegrad::testing
