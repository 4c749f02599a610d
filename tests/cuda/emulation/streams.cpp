// Streams, events and copies. Work is put off for as long as CUDA may, except that every other
// upload is done as early as it may. So a wait that is missing in either direction shows.

#include <chrono>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>

#include "emulation/gpu.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

struct CUstream_st {
  int device;
  std::deque<std::function<void()>> queue;
  size_t done = 0;

  size_t end() const { return done + queue.size(); }

  void run_until(size_t position) {
    while (done < position) {
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      ++done;
      work();
    }
  }
};

struct CUevent_st {
  using Clock = std::chrono::steady_clock;

  int device;
  bool timed;
  cudaStream_t stream = nullptr;
  size_t position = 0;
  std::shared_ptr<Clock::time_point> time = std::make_shared<Clock::time_point>();
};

namespace emulation {
namespace {

std::mutex streams_mutex;
auto& streams = *new std::deque<CUstream_st>();
size_t uploads = 0;
size_t kernels_run = 0;
int stalls = 0;

void wait_on_cpu(cudaStream_t stream, size_t position) {
  const size_t before = kernels_run;
  stream->run_until(position);
  stalls += kernels_run > before ? 1 : 0;
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> kernel) {
  expect(stream->device == current_device(), "work was put on another GPU's stream");
  const std::lock_guard lock(streams_mutex);
  stream->queue.emplace_back([work = std::move(kernel)] {
    work();
    ++kernels_run;
  });
}

}  // namespace emulation

using namespace emulation;

/// How often the CPU has had to wait for a kernel.
extern "C" int emulated_stalls() { return stalls; }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const std::lock_guard lock(streams_mutex);
  *stream = &streams.emplace_back(CUstream_st{current_device()});
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  expect(stream->device == current_device() &&
             is_on_current_device(to) == (kind == cudaMemcpyHostToDevice) &&
             is_on_current_device(from) == (kind == cudaMemcpyDeviceToHost),
         "a copy's pointers do not match its direction and stream");
  if (kind == cudaMemcpyHostToDevice && bytes > 1 << 20 && is_planted("short_upload")) bytes -= 8;
  if (kind == cudaMemcpyHostToDevice && is_planted("early_upload")) {
    std::memcpy(to, from, bytes);
    return cudaSuccess;
  }
  const std::lock_guard lock(streams_mutex);
  stream->queue.emplace_back([=] { std::memcpy(to, from, bytes); });
  if (kind == cudaMemcpyHostToDevice && ++uploads % 2 == 0) stream->run_until(stream->end());
  return cudaSuccess;
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  expect(is_on(to_device, to) && is_on(from_device, from), "a peer copy names the wrong GPUs");
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{current_device(), (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->device != stream->device) return cudaErrorInvalidResourceHandle;
  const std::lock_guard lock(streams_mutex);
  stream->queue.emplace_back([time = event->time] { *time = CUevent_st::Clock::now(); });
  event->stream = stream;
  event->position = stream->end();
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const std::lock_guard lock(streams_mutex);
  for (cudaEvent_t event : {start, end}) {
    if (!event->timed || event->stream == nullptr) return cudaErrorInvalidResourceHandle;
    if (event->stream->done < event->position) return cudaErrorNotReady;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const std::lock_guard lock(streams_mutex);
  stream->queue.emplace_back(
      [other = event->stream, position = event->position] { other->run_until(position); });
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const std::lock_guard lock(streams_mutex);
  wait_on_cpu(event->stream, event->position);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::lock_guard lock(streams_mutex);
  wait_on_cpu(stream, stream->end());
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const std::lock_guard lock(streams_mutex);
  for (CUstream_st& stream : streams) {
    if (stream.device == current_device()) wait_on_cpu(&stream, stream.end());
  }
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
