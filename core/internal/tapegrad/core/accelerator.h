#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tapegrad/core/instrument.h"

namespace tapegrad {

namespace kernels {
class Backend;
}

/// Sums over the GPUs of several processes, which must all ask for the same ones in the same order.
class GpuGroup {
 public:
  virtual ~GpuGroup() = default;

  /// In place, on a contiguous tensor: after the GPU's work so far, and beside its later work.
  virtual void begin_sum(const Tensor& x) = 0;
  /// Holds the GPU's later work back until the sums are done. The CPU does not wait.
  virtual void finish_sums() = 0;
};

/// What the CUDA module gives the engine. Work on one GPU runs in the order in which it was asked
/// for, so a block can be released while work on it is still queued.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  virtual int device_count() const = 0;
  /// Such as 90 for an H100.
  virtual int compute_capability(Device gpu) const = 0;
  virtual const kernels::Backend& backend() const = 0;

  virtual std::byte* allocate(Device device, int64_t bytes) = 0;
  virtual void release(Device device, std::byte* block, int64_t bytes) = 0;

  /// Returns a new block. A source on the CPU is free again on return, but the copy may only be
  /// queued.
  virtual std::byte* copy_to_gpu(Device from, const std::byte* source, Device gpu,
                                 int64_t bytes) = 0;
  /// Waits for the GPU.
  virtual void copy_to_cpu(Device gpu, const std::byte* source, std::byte* destination,
                           int64_t bytes) = 0;

  /// One process makes the ticket, and each of the `size` joins with a copy of it.
  virtual std::string new_group_ticket() = 0;
  virtual std::unique_ptr<GpuGroup> join_group(Device gpu, const std::string& ticket, int rank,
                                               int size) = 0;

  /// Waits for the work that was queued while anyone observed, and passes it to report_gpu_work.
  virtual void report_work() = 0;
};

/// Loads the module on first use. Throws as require_available does.
Accelerator& accelerator_of(Device gpu);

/// For a program that has the backend linked in, as tests do, in place of loading the module.
void install_accelerator(Accelerator& accelerator);

/// The op that this thread is running, if it is observed.
const OpRun* running_op();
void report_gpu_work(const GpuWork& work);
/// Accelerator::report_work, if a GPU has been asked for.
void collect_gpu_work();

}  // namespace tapegrad

/// The module's entry. Throws if there is no driver or no GPU. Its number changes with Accelerator,
/// Backend or Tensor, so that a stale module is refused.
extern "C" tapegrad::Accelerator* tapegrad_cuda_module_5();
