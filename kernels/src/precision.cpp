#include "tapegrad/kernels/precision.h"

#include <array>
#include <utility>

#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad {
namespace {

constexpr std::array<std::string_view, 7> kNames{"float32", "tf32", "bfloat16", "float16",
                                                 "int16",   "int8", "auto"};

thread_local Precision current_precision = Precision::kFloat32;

/// Tensor cores have had TF32 and bfloat16 since Ampere.
void require_capable(Device device, Precision precision) {
  if (device.is_cpu()) return;
  const int capability = accelerator_of(device).compute_capability(device);
  require(capability >= 80 || (precision != Precision::kTf32 && precision != Precision::kBFloat16),
          "{} needs a GPU of compute capability 8.0 or more, and {} has {}.{}; choose the "
          "precision float32",
          to_string(precision), device, capability / 10, capability % 10);
}

}  // namespace

std::string_view to_string(Precision precision) {
  return kNames.at(static_cast<size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  require(found != kNames.end(),
          "there is no precision \"{}\"; use auto, float32, int16, int8, tf32 or bfloat16", name);
  return static_cast<Precision>(found - kNames.begin());
}

bool has_effect(Precision precision, Device device) {
  switch (precision) {
    case Precision::kTf32:
    case Precision::kBFloat16: return !device.is_cpu();
    case Precision::kInt16:
    case Precision::kInt8: return device.is_cpu();
    default: return precision != Precision::kFloat16;
  }
}

Precision choose_precision(Precision wanted, Device device, Phase phase,
                           const std::function<void(const std::string&)>& notify) {
  const bool trains = phase == Phase::kTraining;
  Precision chosen = wanted;
  if (wanted == Precision::kAuto) {
    // Every x86 set multiplies pairs of int16 in one instruction. NEON has not been timed.
    chosen = trains && device.is_cpu() && instruction_set() != "neon" ? Precision::kInt16
                                                                      : Precision::kFloat32;
  } else if (device.is_cpu() && (wanted == Precision::kBFloat16 || wanted == Precision::kFloat16)) {
    chosen = trains ? Precision::kInt8 : Precision::kInt16;
    if (notify)
      notify(fmt::format("On the CPU, the precision {} takes the place of {}", to_string(chosen),
                         to_string(wanted)));
  }
  require(has_effect(chosen, device), "{} is {}", to_string(chosen),
          device.is_cpu() ? "for GPUs; choose the device cuda, or the precision int16"
                          : "not for GPUs; choose the precision bfloat16");
  require_capable(device, chosen);
  return chosen;
}

PrecisionScope::PrecisionScope(Precision precision) : outer_(exchange(precision)) {}

PrecisionScope::~PrecisionScope() { current_precision = outer_; }

Precision PrecisionScope::current() { return current_precision; }

Precision PrecisionScope::exchange(Precision precision) {
  return std::exchange(current_precision, precision);
}

DType product_dtype(TensorOptions operand) {
  require_capable(operand.device, current_precision);
  const bool lowers = operand.dtype == DType::kFloat32 && !operand.device.is_cpu() &&
                      current_precision == Precision::kBFloat16;
  return lowers ? DType::kBFloat16 : operand.dtype;
}

}  // namespace tapegrad
