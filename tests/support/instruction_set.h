#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::testing {

/// A test of the tuned kernels. CTest runs these once for each value of TAPEGRAD_ISA, and those
/// that this CPU lacks are reported as skipped.
class OnEachInstructionSet : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* wanted = std::getenv("TAPEGRAD_ISA");
    if (wanted == nullptr) return;
    if (std::ranges::count(supported_instruction_sets(), wanted) == 0) {
      GTEST_SKIP() << "this CPU has no " << wanted;
    }
    ASSERT_EQ(instruction_set(), wanted);
  }
};

}  // namespace tapegrad::testing
