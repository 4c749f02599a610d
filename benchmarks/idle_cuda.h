#pragma once

// Stand-ins for the CUDA runtime, cuBLASLt's products and cuDNN that do nothing but count.

#include <cstdint>

namespace idle_cuda {

struct Counts {
  int64_t kernels = 0;
  int64_t products = 0;
  int64_t attention_calls = 0;
  int64_t uploads = 0;
  /// Every call into the three, including those above.
  int64_t calls = 0;
  /// A hash of the kernels in their order, with their grids, and of the products' shapes.
  uint64_t sequence = 0;
};

/// Since the last call.
Counts take_counts();

}  // namespace idle_cuda
