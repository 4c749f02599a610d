#include "cuda/status.h"

#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  fail<Error>("CUDA failed to {}: {}", action, cudaGetErrorString(status));
}

namespace {

constexpr int kNone = -1;
thread_local int current_index = kNone;

}  // namespace

DeviceScope::DeviceScope(int index) : outer_(current_index) {
  // This also gives a new thread the GPU's context, which cuBLASLt needs.
  if (outer_ != index) check(cudaSetDevice(index), "choose a GPU");
  current_index = index;
}

DeviceScope::~DeviceScope() {
  // A destructor cannot throw. Whatever makes this fail also fails the next call, which is checked.
  if (outer_ != kNone && outer_ != current_index) static_cast<void>(cudaSetDevice(outer_));
  current_index = outer_;
}

}  // namespace tapegrad::kernels::cuda
