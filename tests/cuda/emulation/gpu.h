#pragma once

// What the stand-ins for CUDA's libraries share.

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

#include "emulation/faults.h"

namespace emulation {

/// A broken rule of CUDA ends the test at once: an exception could not leave a fibre.
inline void expect(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "emulated CUDA: %s\n", rule);
  std::abort();
}

int current_device();
bool is_on(int device, const void* pointer);
inline bool is_on_current_device(const void* pointer) { return is_on(current_device(), pointer); }

/// Puts a kernel on a stream, which must be the current GPU's.
void enqueue(cudaStream_t stream, std::function<void()> kernel);

}  // namespace emulation
