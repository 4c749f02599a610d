#pragma once

#include "tapegrad/kernels/backend.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::kernels {

/// The tuned kernels, on Highway. Those that move, compare or add up elements take every dtype but
/// float64; those of a network's layers take float32.
class CpuBackend final : public Backend {
 public:
  /// Settles the instruction set before any kernel runs.
  CpuBackend() { instruction_set(); }

#include "backend_overrides-inl.h"
};

}  // namespace tapegrad::kernels
