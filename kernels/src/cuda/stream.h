#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "cuda/status.h"
#include "tapegrad/core/accelerator.h"

namespace tapegrad::kernels::cuda {

struct DestroyEvent {
  void operator()(cudaEvent_t event) const;
};
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

/// A queue of work on one GPU. While anyone observes, it times what it is given.
class Stream {
 public:
  Stream(Device gpu, std::string_view name);

  Device gpu() const { return gpu_; }

  /// Calls `enqueue(cudaStream_t)` with our GPU current. For a copy, say which kind and how large.
  template <class Enqueue>
  void run(const Enqueue& enqueue, std::string_view copy = {}, int64_t bytes = 0) {
    const DeviceScope scope(gpu_.index());
    if (!is_observed()) return enqueue(handle_);
    Event start = mark(cudaEventDefault);
    enqueue(handle_);
    keep_timing(std::move(start), copy, bytes);
  }

  /// An event that happens once all the work so far is done.
  Event mark(unsigned flags = cudaEventDisableTiming);
  /// Holds our later work back until `other` has done its work so far. The CPU does not wait.
  void wait_for(Stream& other);
  void synchronize();
  /// Waits for the work that was timed, and reports it.
  void report_work();

 private:
  struct Timing {
    GpuWork work;
    Event start;
    Event end;
  };

  void keep_timing(Event start, std::string_view copy, int64_t bytes);

  Device gpu_;
  std::string_view name_;
  cudaStream_t handle_ = nullptr;
  Event progress_;
  std::mutex timings_mutex_;
  std::vector<Timing> timings_;
};

}  // namespace tapegrad::kernels::cuda
