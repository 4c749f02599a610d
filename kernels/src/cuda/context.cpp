#include "cuda/context.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kPinnedBytes = int64_t{8} << 20;

cudaEvent_t make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return event;
}

}  // namespace

Context& Context::of(Device gpu) {
  static std::array<std::atomic<Context*>, kMostDevices> contexts;
  static std::mutex mutex;
  std::atomic<Context*>& context = contexts.at(gpu.index());
  if (context == nullptr) {
    const std::lock_guard lock(mutex);
    if (context == nullptr) context = new Context(gpu.index());
  }
  return *context;
}

Context::Context(int index) : index_(index), arena_(index) {
  const DeviceScope scope(index_);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  progress_ = make_event();
  for (PinnedBuffer& buffer : pinned_) {
    void* data = nullptr;
    check(cudaMallocHost(&data, kPinnedBytes), "pin memory");
    buffer = {static_cast<std::byte*>(data), make_event()};
  }
}

void Context::upload(const std::byte* source, std::byte* destination, int64_t bytes) {
  const DeviceScope scope(index_);
  const std::lock_guard lock(upload_mutex_);
  for (int64_t done = 0; done < bytes;) {
    if (pinned_used_ == kPinnedBytes) {
      check(cudaEventRecord(pinned_[0].read, stream_), "record an event");
      check(cudaEventSynchronize(pinned_[1].read), "finish a copy");
      std::swap(pinned_[0], pinned_[1]);
      pinned_used_ = 0;
    }
    const int64_t piece = std::min(bytes - done, kPinnedBytes - pinned_used_);
    std::byte* staged = pinned_[0].data + pinned_used_;
    std::memcpy(staged, source + done, piece);
    check(cudaMemcpyAsync(destination + done, staged, piece, cudaMemcpyHostToDevice, stream_),
          "copy to a GPU");
    pinned_used_ += piece;
    done += piece;
  }
}

void Context::download(const std::byte* source, std::byte* destination, int64_t bytes) {
  const DeviceScope scope(index_);
  check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDeviceToHost, stream_),
        "copy from a GPU");
  synchronize();
}

void Context::copy_from(Context& other, const std::byte* source, std::byte* destination,
                        int64_t bytes) {
  wait_for(other);
  const DeviceScope scope(index_);
  check(cudaMemcpyPeerAsync(destination, index_, source, other.index_, bytes, stream_),
        "copy between GPUs");
  other.wait_for(*this);  // Or it could reuse the source's block too soon.
}

void Context::synchronize() { check(cudaStreamSynchronize(stream_), "finish its work"); }

void Context::wait_for(Context& other) {
  {
    const DeviceScope scope(other.index_);
    check(cudaEventRecord(other.progress_, other.stream_), "record an event");
  }
  const DeviceScope scope(index_);
  check(cudaStreamWaitEvent(stream_, other.progress_, 0), "wait for another GPU");
}

}  // namespace tapegrad::kernels::cuda
