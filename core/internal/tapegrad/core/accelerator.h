#pragma once

#include <cstddef>
#include <cstdint>

#include "tapegrad/core/device.h"

namespace tapegrad {

namespace kernels {
class Backend;
}

/// What the CUDA module gives the engine. Work on one GPU runs in the order in which it was asked
/// for, so a block can be released while work on it is still queued.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  virtual int device_count() const = 0;
  virtual const kernels::Backend& backend() const = 0;

  virtual std::byte* allocate(Device device, int64_t bytes) = 0;
  virtual void release(Device device, std::byte* block, int64_t bytes) = 0;

  /// Between two devices. The CPU's side is complete on return; a GPU's may only be queued.
  virtual void copy(Device from, const std::byte* source, Device to, std::byte* destination,
                    int64_t bytes) = 0;
  virtual void synchronize(Device device) = 0;
};

/// Loads the module on first use. Throws as require_available does.
Accelerator& accelerator_of(Device gpu);

/// For a program that has the backend linked in, as tests do, in place of loading the module.
void install_accelerator(Accelerator& accelerator);

}  // namespace tapegrad

/// The module's entry. Throws if there is no driver or no GPU. Its number changes with Accelerator,
/// Backend or Tensor, so that a stale module is refused.
extern "C" tapegrad::Accelerator* tapegrad_cuda_module_1();
