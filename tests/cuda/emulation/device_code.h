#pragma once

// Included before each .cu file, so that a C++ compiler takes it. Kernels then run on the CPU, a
// block at a time. That shows wrong indices, strides and formulas, and missing barriers. It shows
// nothing about races between blocks, a GPU's rounding, or speed.

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#include "emulation/faults.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

#undef __shared__
#define __shared__ static
#define QUALIFIERS static inline
#define cudaLaunchKernelEx emulation::launch

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

namespace emulation {

void enqueue_grid(const cudaLaunchConfig_t& config, std::function<void()> thread);

void wait_for_block();

/// Waits for the whole warp, and returns the `value` of the lane whose number differs by `flip`.
uint64_t exchange(unsigned mask, uint64_t value, int flip);

template <class... Parameters, class... Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                   Arguments... arguments) {
  if (is_planted("no_launch")) return cudaErrorLaunchFailure;
  enqueue_grid(*config, [=] { kernel(arguments...); });
  return cudaSuccess;
}

}  // namespace emulation

inline void __syncthreads() { emulation::wait_for_block(); }
inline void __threadfence() {}
inline float4 __ldcg(const float4* address) {
  float4 x;
  std::memcpy(&x, address, sizeof(x));
  return x;
}

inline unsigned atomicInc(unsigned* counter, unsigned last) {
  return std::exchange(*counter, *counter >= last ? 0 : *counter + 1);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = emulation::exchange(mask, bits, flip);
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

// NOLINTEND(readability-identifier-naming)
