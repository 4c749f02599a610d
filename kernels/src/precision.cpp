#include "tapegrad/kernels/precision.h"

#include <array>
#include <utility>

#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

constexpr std::array<std::string_view, 3> kNames{"float32", "tf32", "bfloat16"};

thread_local Precision current_precision = Precision::kFloat32;

}  // namespace

std::string_view to_string(Precision precision) {
  return kNames.at(static_cast<size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  require(found != kNames.end(), "there is no precision \"{}\"; use float32, tf32 or bfloat16",
          name);
  return static_cast<Precision>(found - kNames.begin());
}

void require_available(Device device, Precision precision) {
  require(precision == Precision::kFloat32 || !device.is_cpu(),
          "{} is for GPUs, and the CPU computes in float32; choose the device cuda",
          to_string(precision));
  require_available(device);
}

PrecisionScope::PrecisionScope(Precision precision) : outer_(exchange(precision)) {}

PrecisionScope::~PrecisionScope() { current_precision = outer_; }

Precision PrecisionScope::current() { return current_precision; }

Precision PrecisionScope::exchange(Precision precision) {
  return std::exchange(current_precision, precision);
}

DType product_dtype(TensorOptions operand) {
  const bool lowers = operand.dtype == DType::kFloat32 && !operand.device.is_cpu() &&
                      current_precision == Precision::kBFloat16;
  return lowers ? DType::kBFloat16 : operand.dtype;
}

}  // namespace tapegrad
