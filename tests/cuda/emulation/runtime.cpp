// The CUDA runtime, for two GPUs of 2 GiB on which work is done at once. Only uploads are put off
// for as long as CUDA may, so that reusing their source too soon shows.

#include <cuda_runtime_api.h>

#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "emulation/expect.h"

namespace emulation {
namespace {

constexpr int kDevices = 2;
constexpr size_t kCapacity = size_t{2} << 30;

thread_local int current = 0;
std::array<char, kDevices> handles;  // A GPU's streams and events are the address of its own.

std::mutex mutex;
using Allocations = std::map<const char*, size_t>;
auto& allocations = *new std::array<Allocations, kDevices>();

auto& uploads = *new std::vector<std::function<void()>>();

bool is_on(int device, const void* pointer) {
  const std::lock_guard lock(mutex);
  const Allocations& all = allocations.at(device);
  const auto found = std::make_reverse_iterator(all.upper_bound(static_cast<const char*>(pointer)));
  return found != all.rend() && pointer < found->first + found->second;
}

/// The block may have been released, and so poisoned, since its upload was queued.
__attribute__((no_sanitize_address)) void copy_unchecked(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i)
    static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
}

}  // namespace

void finish_uploads() {
  const std::lock_guard lock(mutex);
  for (const auto& upload : std::exchange(uploads, {})) upload();
}

bool is_current(const void* stream) { return stream == &handles[current]; }
bool is_on_current_device(const void* pointer) { return is_on(current, pointer); }

}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorString(cudaError_t /*error*/) { return "an emulated error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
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
  *pointer = std::aligned_alloc(256, bytes);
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

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  expect(is_current(stream) && is_on(current, to) == (kind == cudaMemcpyHostToDevice) &&
             is_on(current, from) == (kind == cudaMemcpyDeviceToHost),
         "a copy's pointers do not match its direction and stream");
  if (kind == cudaMemcpyHostToDevice) {
    const std::lock_guard lock(mutex);
    uploads.emplace_back([=] { copy_unchecked(to, from, bytes); });
    return cudaSuccess;
  }
  finish_uploads();
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t /*stream*/) {
  expect(is_on(to_device, to) && is_on(from_device, from), "a peer copy names the wrong GPUs");
  finish_uploads();
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = reinterpret_cast<cudaStream_t>(&handles[current]);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = reinterpret_cast<cudaEvent_t>(&handles[current]);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return static_cast<void*>(event) == stream ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/,
                                unsigned /*flags*/) {
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  finish_uploads();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return cudaDeviceSynchronize(); }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaDeviceSynchronize(); }

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
