#include "cuda/stream.h"

#include <utility>

namespace tapegrad::kernels::cuda {
namespace {

/// Beyond this many, the CPU waits for them, so that a long observation holds few events.
constexpr size_t kMaxTimings = 8192;

}  // namespace

// A deleter cannot throw. Whatever makes this fail also fails the next call, which is checked.
void DestroyEvent::operator()(cudaEvent_t event) const {
  static_cast<void>(cudaEventDestroy(event));
}

Stream::Stream(Device gpu, std::string_view name) : gpu_(gpu), name_(name) {
  const DeviceScope scope(gpu_.index());
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "create a stream");
  progress_ = mark();
}

Event Stream::mark(unsigned flags) {
  const DeviceScope scope(gpu_.index());
  cudaEvent_t made = nullptr;
  check(cudaEventCreateWithFlags(&made, flags), "create an event");
  Event event(made);
  check(cudaEventRecord(made, handle_), "record an event");
  return event;
}

void Stream::wait_for(Stream& other) {
  {
    const DeviceScope scope(other.gpu_.index());
    check(cudaEventRecord(other.progress_.get(), other.handle_), "record an event");
  }
  const DeviceScope scope(gpu_.index());
  check(cudaStreamWaitEvent(handle_, other.progress_.get(), 0), "wait for another stream");
}

void Stream::synchronize() { check(cudaStreamSynchronize(handle_), "finish its work"); }

void Stream::keep_timing(Event start, std::string_view copy, int64_t bytes) {
  const OpRun* op = running_op();
  Timing timing{{.gpu = gpu_, .stream = name_, .copy = copy, .bytes = bytes, .op = op ? op->id : 0},
                std::move(start),
                mark(cudaEventDefault)};
  std::unique_lock lock(timings_mutex_);
  timings_.push_back(std::move(timing));
  if (timings_.size() < kMaxTimings) return;
  lock.unlock();
  report_work();
}

void Stream::report_work() {
  std::unique_lock lock(timings_mutex_);
  std::vector<Timing> timings = std::exchange(timings_, {});
  lock.unlock();
  if (timings.empty()) return;

  // A GPU tells only the time between events. One that has just happened ties it to our clock.
  const Event latest = mark(cudaEventDefault);
  check(cudaEventSynchronize(latest.get()), "finish its work");
  const Moment now = Moment::clock::now();
  const auto moment_of = [&](const Event& event) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, event.get(), latest.get()), "time its work");
    return now - std::chrono::duration_cast<Moment::duration>(
                     std::chrono::duration<double, std::milli>(milliseconds));
  };
  for (auto& [work, start, end] : timings) {
    work.start = moment_of(start);
    work.end = moment_of(end);
    report_gpu_work(work);
  }
}

}  // namespace tapegrad::kernels::cuda
