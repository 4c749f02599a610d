#pragma once

#include <functional>

#include "tapegrad/core/accelerator.h"

namespace tapegrad {

/// Hears what every thread reports through instrument.h, on that thread and one call at a time. It
/// must not make or release a tensor.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_op(const OpRun& run, std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs) = 0;
  virtual void on_allocate(const Storage& storage) = 0;
  /// Just before.
  virtual void on_release(const Storage& storage) = 0;

  virtual void on_name(const Tensor& /*tensor*/, const std::string& /*name*/) {}
  virtual void on_step(Moment /*start*/, Moment /*end*/) {}
  /// Some time after the op that queued it.
  virtual void on_gpu_work(const GpuWork& /*work*/) {}
  virtual void on_transfer(const Transfer& /*transfer*/) {}
  /// A thread of the pool has done its share of a parallel loop in `op`.
  virtual void on_work(int /*worker*/, const std::string& /*op*/, Moment /*start*/,
                       Moment /*end*/) {}
};

void attach(Observer& observer);
/// Returns once no call to it is running. It need not be attached.
void detach(Observer& observer);

namespace detail {
void notify_all(const std::function<void(Observer&)>& call);
}

template <class Call>
void notify(const Call& call) {
  if (is_observed()) detail::notify_all(call);
}

inline Moment now() { return std::chrono::steady_clock::now(); }

}  // namespace tapegrad
