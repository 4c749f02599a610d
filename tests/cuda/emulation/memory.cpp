// The CUDA runtime's devices and memory, for GPUs of 2 GiB: a Hopper, an Ampere and a Turing.

#include <array>
#include <map>
#include <mutex>

#include "emulation/gpu.h"

namespace emulation {
namespace {

constexpr int kDevices = 3;
constexpr std::array<int, kDevices> kCapabilities{90, 80, 75};
constexpr size_t kCapacity = size_t{2} << 30;

thread_local int current = 0;

std::mutex mutex;
using Allocations = std::map<const char*, size_t>;
auto& allocations = *new std::array<Allocations, kDevices>();

}  // namespace

int current_device() { return current; }

bool is_on(int device, const void* pointer) {
  const std::lock_guard lock(mutex);
  const Allocations& all = allocations.at(device);
  const auto found = std::make_reverse_iterator(all.upper_bound(static_cast<const char*>(pointer)));
  return found != all.rend() && pointer < found->first + found->second;
}

}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorString(cudaError_t /*error*/) { return "an emulated error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const int capability = kCapabilities.at(device);
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? capability / 10 : capability % 10;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  current = device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  const std::lock_guard lock(mutex);
  size_t used = 0;
  for (const auto& [start, size] : allocations[current]) used += size;
  if (used + bytes > kCapacity) return cudaErrorMemoryAllocation;
  if (posix_memalign(pointer, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  allocations[current].emplace(static_cast<const char*>(*pointer), bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const std::lock_guard lock(mutex);
  if (allocations[current].erase(static_cast<const char*>(pointer)) == 0)
    return cudaErrorInvalidValue;
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  *pointer = std::malloc(bytes);
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
