#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tapegrad {

/// Where a tensor's elements are: in host memory, which is the default, or on one GPU.
class Device {
 public:
  Device() = default;
  static Device cuda(int index = 0);
  /// "cpu", "cuda" or "cuda:N"; or "auto", which is the CPU.
  static Device parse(std::string_view name);

  bool is_cpu() const { return index_ < 0; }
  /// The GPU's number.
  int index() const { return index_; }

  friend bool operator==(Device, Device) = default;

 private:
  int index_ = -1;
};

/// "cpu" or "cuda:N".
std::string to_string(Device device);

/// The GPUs that can be used: none if the CUDA backend, its libraries or a driver are missing.
int cuda_device_count();
/// Throws a ValueError that says what is missing, unless `device` can be used.
void require_available(Device device);

}  // namespace tapegrad
