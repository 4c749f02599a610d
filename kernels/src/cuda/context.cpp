#include "cuda/context.h"

#include <array>
#include <atomic>

namespace tapegrad::kernels::cuda {
namespace {

std::array<std::atomic<Context*>, Context::kMaxDevices> contexts;

}  // namespace

Context& Context::of(Device gpu) {
  static std::mutex mutex;
  std::atomic<Context*>& context = contexts.at(gpu.index());
  if (context == nullptr) {
    const std::lock_guard lock(mutex);
    if (context == nullptr) context = new Context(gpu);
  }
  return *context;
}

void Context::report_all_work() {
  for (Context* context : contexts) {
    if (context == nullptr) continue;
    context->compute_.report_work();
    context->copies_.report_work();
    context->sums_.report_work();
  }
}

Context::Context(Device gpu)
    : gpu_(gpu),
      compute_(gpu, "compute"),
      copies_(gpu, "uploads"),
      sums_(gpu, "communication"),
      arena_(gpu.index()),
      uploader_(gpu, copies_, compute_, arena_) {}

void Context::release(std::byte* block, int64_t bytes) {
  if (!uploader_.take_back(block, bytes)) arena_.release(block, bytes);
}

std::byte* Context::upload(const std::byte* source, int64_t bytes) {
  return uploader_.upload(source, bytes);
}

std::byte* Context::copy_from(Context& other, const std::byte* source, int64_t bytes) {
  std::byte* block = allocate(bytes);
  compute_.wait_for(other.compute_);
  compute_.run(
      [&](cudaStream_t stream) {
        check(cudaMemcpyPeerAsync(block, gpu_.index(), source, other.gpu_.index(), bytes, stream),
              "copy between GPUs");
      },
      "peer to peer", bytes);
  other.compute_.wait_for(compute_);  // Or it could reuse the source's block too soon.
  return block;
}

void Context::download(const std::byte* source, std::byte* destination, int64_t bytes) {
  compute_.run(
      [&](cudaStream_t stream) {
        check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDeviceToHost, stream),
              "copy from a GPU");
      },
      "device to host", bytes);
  compute_.synchronize();
}

}  // namespace tapegrad::kernels::cuda
