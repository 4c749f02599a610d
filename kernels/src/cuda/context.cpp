#include "cuda/context.h"

#include <array>
#include <atomic>

#include "tapegrad/kernels/creation.h"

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
    context->compute_.stream().report_work();
    context->sums_.report_work();
  }
}

Context::Context(Device gpu)
    : gpu_(gpu), arena_(gpu.index()), compute_(gpu, arena_), sums_(gpu, "communication") {}

std::byte* Context::allocate(int64_t bytes) {
  std::byte* const block = arena_.try_to_allocate(bytes);
  return block != nullptr ? block : compute_.allocate_after_sending(bytes);
}

std::shared_ptr<Storage> Context::counters(int64_t count) {
  const std::lock_guard lock(counters_mutex_);
  if (!counters_.defined() || counters_.numel() < count)
    counters_ = zeros({2 * count}, {DType::kInt32, gpu_});
  return counters_.storage();
}

std::byte* Context::copy_from(Context& other, const std::byte* source, int64_t bytes) {
  std::byte* block = allocate(bytes);
  Stream& ours = compute_.stream();
  Stream& theirs = other.compute_.stream();
  ours.wait_for(theirs);
  ours.run(
      [&](cudaStream_t stream) {
        check(cudaMemcpyPeerAsync(block, gpu_.index(), source, other.gpu_.index(), bytes, stream),
              "copy between GPUs");
      },
      "peer to peer", bytes);
  theirs.wait_for(ours);  // Or it could reuse the source's block too soon.
  return block;
}

void Context::download(const std::byte* source, std::byte* destination, int64_t bytes) {
  Stream& compute = compute_.stream();
  compute.run(
      [&](cudaStream_t stream) {
        check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDeviceToHost, stream),
              "copy from a GPU");
      },
      "device to host", bytes);
  compute.synchronize();
}

}  // namespace tapegrad::kernels::cuda
