#pragma once

#include <gtest/gtest.h>

#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/error.h"

namespace tapegrad::testing {

inline const Device kGpu = Device::cuda();

/// A test of the CUDA backend that is linked in. Without a GPU, it is reported as skipped.
class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override try {
    install_accelerator(*tapegrad_cuda_module_5());
  } catch (const ValueError& missing) {
    GTEST_SKIP() << "no GPU to test on: " << missing.what();
  }
};

}  // namespace tapegrad::testing
