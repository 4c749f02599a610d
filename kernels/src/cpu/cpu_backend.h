#pragma once

#include "tapegrad/kernels/backend.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::kernels {

/// The tuned float32 kernels, on Highway.
class CpuBackend final : public Backend {
 public:
  /// Settles the instruction set before any kernel runs.
  CpuBackend() { instruction_set(); }

#include "backend_overrides-inl.h"
};

}  // namespace tapegrad::kernels
