// Whether the installed cuDNN accepts the graphs of a BERT layer, and compiles kernels for them.
// Nothing is executed, so this says nothing of their results.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "cuda/cudnn_attention.h"

namespace {
int major_version = 0;
}

// The frontend asks the runtime for the architecture, even that of a described GPU.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" cudaError_t __wrap_cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}
extern "C" cudaError_t __wrap_cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {.major = major_version};
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)

namespace tapegrad::kernels::cuda {

const cudnn::Library& cudnn::library() { return *tapegrad_cudnn_module_1(); }

namespace {

using Pass = CudnnAttention::Pass;

constexpr int kAmpere = 8;
constexpr int kHopper = 9;

/// For 27 sequences of 500 tokens, with dropout.
std::unique_ptr<cudnn::Graph> plan(int major, Pass pass, bool packed, int64_t queries = 500) {
  major_version = major;
  const std::string gpu = fmt::format(
      R"({{"deviceVer": {}00, "maxSharedMemoryPerBlockOptin": {}, "multiProcessorCount": 108,
      "warpSize": 32, "maxSharedMemoryPerBlock": 49152, "reservedSharedMemoryPerBlock": 1024,
      "maxRegistersPerSM": 65536, "regsPerBlock": 65536, "maxCtasPerSM": 32, "maxThreadsPerSM": 2048,
      "maxThreadsPerBlock": 1024, "maxBlockSize": [1024, 1024, 64],
      "maxGridSize": [2147483647, 65535, 65535], "totalGlobalMem": 85899345920,
      "l2CacheSize": 41943040, "smClockRateKHz": 1410000, "memClockRateKHz": 1593000,
      "supportCoopLaunch": 1, "pciDeviceId": 0, "isTccDriver": 0, "cudaDeviceId": 0,
      "driverVer": 13000, "deviceName": "described"}})",
      major, major == kHopper ? 232448 : 166912);
  const Tensor together = Tensor::empty({2, 3, 12, 64}, {DType::kBFloat16});
  const Attention attention{.queries = Sequences::uniform(27, queries),
                            .keys = Sequences::uniform(27, 500),
                            .scale = 0.125,
                            .dropout = {.probability = 0.1}};
  const AttentionOperands in{together.select(1, 0), together.select(1, 1), together.select(1, 2)};
  return cudnn::library().build(CudnnAttention::describe(attention, in, pass, packed), gpu);
}

TEST(Cudnn, TakesPackedSequencesOnHopper) {
  EXPECT_TRUE(plan(kHopper, Pass::kForward, true));
  EXPECT_TRUE(plan(kHopper, Pass::kBackward, true, /*queries=*/1));
  const auto backward = plan(kHopper, Pass::kBackward, true);
  ASSERT_TRUE(backward);
  // To repeat its bits, it keeps a bfloat16 for each pair of tokens.
  EXPECT_LT(backward->workspace_bytes(), 1.1 * 2 * 32 * 12 * 512 * 512);
}

TEST(Cudnn, NeedsPaddingForBackwardOnAmpere) {
  EXPECT_THROW(plan(kAmpere, Pass::kBackward, true), cudnn::Refusal);
  EXPECT_TRUE(plan(kAmpere, Pass::kForward, false));
  EXPECT_TRUE(plan(kAmpere, Pass::kBackward, false));
}

}  // namespace
}  // namespace tapegrad::kernels::cuda
