#include "cuda/queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/switches.h"

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kPinnedBytes = int64_t{16} << 20;
constexpr int64_t kBundleBytes = int64_t{4} << 20;
/// Larger ones are weights, which gain nothing from company.
constexpr int64_t kLargestInBundle = int64_t{1} << 20;
constexpr size_t kMostHeld = 128;

/// A profile times each launch by itself.
bool may_hold() {
  return !is_observed() && !switches().separate_uploads && !switches().separate_blocks;
}

}  // namespace

Queue::Queue(Device gpu, DeviceArena& arena) : arena_(arena), stream_(gpu, "compute") {
  const DeviceScope scope(gpu.index());
  for (PinnedBuffer& buffer : pinned_) {
    void* data = nullptr;
    check(cudaMallocHost(&data, kPinnedBytes), "pin memory");
    buffer = {static_cast<std::byte*>(data), stream_.mark()};
  }
}

std::byte* Queue::upload(const std::byte* source, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  const int64_t size = DeviceArena::block_size(bytes);
  if (bytes > kLargestInBundle || !may_hold()) {
    drain();
    std::byte* const block = arena_.allocate(bytes);
    for (int64_t done = 0; done < bytes; done += kBundleBytes) {
      const int64_t piece = std::min(bytes - done, kBundleBytes);
      std::memcpy(stage(piece), source + done, piece);
      send_staged(block + done, piece);
    }
    return block;
  }

  if (bundle_used_ + size > kBundleBytes) drain();
  // No launch is held now, so all that used this memory before precede the copy.
  if (bundle_ == nullptr) {
    staged_ = stage(kBundleBytes);
    bundle_ = arena_.allocate(kBundleBytes);
  }
  std::memcpy(staged_ + bundle_used_, source, bytes);
  return bundle_ + std::exchange(bundle_used_, bundle_used_ + size);
}

void Queue::submit(Launch launch) {
  const std::lock_guard lock(mutex_);
  if (bundle_ == nullptr && !failure_) return stream_.run(launch);
  held_.push_back(std::move(launch));
  if (failure_ || held_.size() == kMostHeld || !may_hold()) drain();
}

void Queue::send() {
  const std::lock_guard lock(mutex_);
  drain();
}

std::byte* Queue::allocate_after_sending(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  drain();
  return arena_.allocate(bytes);
}

void Queue::drain() {
  if (failure_) {
    held_.clear();
    std::rethrow_exception(failure_);
  }
  if (bundle_ == nullptr) return;
  try {
    const DeviceScope scope(stream_.gpu().index());
    std::byte* const bundle = std::exchange(bundle_, nullptr);
    const int64_t used = std::exchange(bundle_used_, 0);
    if (used < kBundleBytes) arena_.release_part(bundle + used, kBundleBytes - used);
    send_staged(bundle, used);
    for (const Launch& launch : held_) stream_.run(launch);
    held_.clear();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

std::byte* Queue::stage(int64_t bytes) {
  if (pinned_used_ + bytes > kPinnedBytes) {
    pinned_[0].read = stream_.mark();
    check(cudaEventSynchronize(pinned_[1].read.get()), "finish a copy");
    std::swap(pinned_[0], pinned_[1]);
    pinned_used_ = 0;
  }
  return pinned_[0].data + pinned_used_;
}

void Queue::send_staged(std::byte* destination, int64_t bytes) {
  const std::byte* const source = pinned_[0].data + pinned_used_;
  stream_.run(
      [&](cudaStream_t stream) {
        check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyHostToDevice, stream),
              "copy to a GPU");
      },
      "host to device", bytes);
  pinned_used_ += bytes;
}

}  // namespace tapegrad::kernels::cuda
