#pragma once

#include "tapegrad/kernels/backend.h"

namespace tapegrad::kernels {

/// Each kernel as its textbook formula in float64, on Eigen. It serves gradient checks and is the
/// oracle of the other backends, so it shares no arithmetic with them.
class ReferenceBackend final : public Backend {
 public:
#include "backend_overrides-inl.h"
};

}  // namespace tapegrad::kernels
