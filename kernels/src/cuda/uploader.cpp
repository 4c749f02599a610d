#include "cuda/uploader.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace tapegrad::kernels::cuda {
namespace {

constexpr int64_t kPinnedBytes = int64_t{8} << 20;
constexpr int64_t kInboxBytes = int64_t{16} << 20;
/// Larger ones are weights, which would stay and fill the inbox.
constexpr int64_t kLargestInInbox = int64_t{512} << 10;

}  // namespace

Uploader::Uploader(Device gpu, Stream& copies, Stream& compute, DeviceArena& arena)
    : copies_(copies), compute_(compute), arena_(arena) {
  const DeviceScope scope(gpu.index());
  void* data = nullptr;
  for (PinnedBuffer& buffer : pinned_) {
    check(cudaMallocHost(&data, kPinnedBytes), "pin memory");
    buffer = {static_cast<std::byte*>(data), copies_.mark()};
  }
  check(cudaMalloc(&data, kInboxBytes), "allocate memory");
  inbox_ = static_cast<std::byte*>(data);
  ASAN_POISON_MEMORY_REGION(inbox_, kInboxBytes);
  free_.add(inbox_, kInboxBytes);
}

std::byte* Uploader::upload(const std::byte* source, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  std::byte* block = find_block(bytes);
  send(source, block, bytes);
  compute_.wait_for(copies_);
  return block;
}

bool Uploader::take_back(std::byte* block, int64_t bytes) {
  if (block < inbox_ || block >= inbox_ + kInboxBytes) return false;
  ASAN_POISON_MEMORY_REGION(block, bytes);
  const std::lock_guard lock(mutex_);
  released_.emplace(block, DeviceArena::block_size(bytes));
  return true;
}

std::byte* Uploader::find_block(int64_t bytes) {
  const int64_t size = DeviceArena::block_size(bytes);
  if (bytes <= kLargestInInbox && !free_.has_room(size)) {
    copies_.wait_for(compute_);
    for (const auto& [block, its_size] : std::exchange(released_, {})) free_.add(block, its_size);
  }
  if (bytes <= kLargestInInbox && free_.has_room(size)) {
    std::byte* block = free_.take(size);
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    return block;
  }
  std::byte* block = arena_.allocate(bytes);
  copies_.wait_for(compute_);
  return block;
}

void Uploader::send(const std::byte* source, std::byte* destination, int64_t bytes) {
  for (int64_t done = 0; done < bytes;) {
    if (pinned_used_ == kPinnedBytes) {
      pinned_[0].read = copies_.mark();
      check(cudaEventSynchronize(pinned_[1].read.get()), "finish a copy");
      std::swap(pinned_[0], pinned_[1]);
      pinned_used_ = 0;
    }
    const int64_t piece = std::min(bytes - done, kPinnedBytes - pinned_used_);
    std::byte* staged = pinned_[0].data + pinned_used_;
    std::memcpy(staged, source + done, piece);
    copies_.run(
        [&](cudaStream_t stream) {
          check(cudaMemcpyAsync(destination + done, staged, piece, cudaMemcpyHostToDevice, stream),
                "copy to a GPU");
        },
        "host to device", piece);
    pinned_used_ += piece;
    done += piece;
  }
}

}  // namespace tapegrad::kernels::cuda
