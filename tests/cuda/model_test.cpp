#include "cuda/on_gpu.h"
#include "models/reference_step.h"

namespace tapegrad::testing {
namespace {

// A relative path, so that the test also runs from the bundle.
TEST_F(OnGpu, BertReproducesTheReferenceStep) {
  expect_reference_step("tests/data/models/bert_step.json", Device::cuda());
}

}  // namespace
}  // namespace tapegrad::testing
