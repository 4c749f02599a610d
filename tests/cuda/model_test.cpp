#include <cmath>
#include <random>

#include "cuda/on_gpu.h"
#include "models/reference_step.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

#ifdef EMULATED
constexpr auto kConfig = R"({"num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 2,
                             "intermediate_size": 64, "vocab_size": 100})";
#else
constexpr auto kConfig = "{}";  // BERT-base.
#endif

/// Of a classifier without dropout, on texts of SST-2's lengths.
NamedTensors gradients(const models::EncoderModel& model, int texts, Precision precision) {
  std::mt19937 random(1);
  std::vector<io::Encoding> batch(texts);
  std::vector<int64_t> labels;
  for (io::Encoding& text : batch) {
    text.ids.resize(4 + random() % 44);
    text.type_ids.resize(text.ids.size());
    for (int32_t& id : text.ids) id = static_cast<int32_t>(1 + random() % 99);
    labels.push_back(text.ids[0] % 2);
  }
  const PrecisionScope scope(precision);
  Tape tape;
  tape.backward(tape.record(
      [&] { return cross_entropy(model(models::TokenBatch::pack(batch)), Tensor::from(labels)); }));
  NamedTensors all;
  for (const auto& [name, parameter] : model.named_parameters())
    all[name] = std::exchange(parameter.grad(), {}).dense();
  return all;
}

double length_of(const Variable& x) { return std::sqrt(sum(x * x).item()); }

// 27 texts leave slots empty, if their number is rounded up.
TEST_F(OnGpu, BertsGradientsInBFloat16AreNearThoseInFloat32) {
  auto config = models::ModelConfig::parse(kConfig);
  config.labels = {"0", "1"};
  models::EncoderModel model(config, models::HeadKind::kSequenceClassification);
  model.to(kGpu);
  model.eval();
  for (const int texts : {32, 27}) {
    const NamedTensors rounded = gradients(model, texts, Precision::kBFloat16);
    for (const auto& [name, exact] : gradients(model, texts, Precision::kFloat32)) {
      if (name.ends_with("key.bias")) continue;  // Its gradient is only rounding.
      // One text less would be an error of about 1 / sqrt(27).
      EXPECT_LT(length_of(Variable(rounded.at(name)) - exact), 0.1 * length_of(exact))
          << name << " with " << texts << " texts";
    }
  }
}

// A relative path, so that the test also runs from the bundle.
TEST_F(OnGpu, BertReproducesTheReferenceStep) {
  expect_reference_step("tests/fixtures/models/bert_step.json", Device::cuda());
}

#ifndef EMULATED
// Two ranks cannot share a GPU, so this is as much of NCCL as one can show.
TEST_F(OnGpu, NcclSumsOverAGroupOfOneBetweenOtherKernels) {
  Accelerator& accelerator = accelerator_of(kGpu);
  const auto group = accelerator.join_group(kGpu, accelerator.new_group_ticket(), 0, 1);
  const Tensor x = full({1 << 20}, 2, {.device = kGpu});
  group->begin_sum(x);
  group->finish_sums();
  EXPECT_EQ(kernels::reduce(kernels::Reduction::kSum, x).item(), 2 << 20);
}
#endif

}  // namespace
}  // namespace tapegrad::testing
