#include "cuda/on_gpu.h"
#include "models/reference_step.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::testing {
namespace {

// A relative path, so that the test also runs from the bundle.
TEST_F(OnGpu, BertReproducesTheReferenceStep) {
  expect_reference_step("tests/fixtures/models/bert_step.json", Device::cuda());
}

// Two ranks cannot share a GPU, so this is as much of NCCL as one can show.
TEST_F(OnGpu, NcclSumsOverAGroupOfOneBetweenOtherKernels) {
  Accelerator& accelerator = accelerator_of(kGpu);
  const auto group = accelerator.join_group(kGpu, accelerator.new_group_ticket(), 0, 1);
  const Tensor x = full({1 << 20}, 2, {.device = kGpu});
  group->begin_sum(x);
  group->finish_sums();
  EXPECT_EQ(kernels::reduce(kernels::Reduction::kSum, x).item(), 2 << 20);
}

}  // namespace
}  // namespace tapegrad::testing
