#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tapegrad/core/tensor.h"

namespace tapegrad {

/// How float32 tensors are multiplied. One that is for the other kind of device has no effect.
enum class Precision {
  kFloat32,
  /// On a GPU, tensor cores round the factors of matrix products to 11 bits. Tensors stay float32.
  kTf32,
  /// On a GPU, mixed precision: products and attention take their operands as bfloat16, and give
  /// bfloat16. Sums, weights and the weights' gradients stay float32.
  kBFloat16,
  /// Only for --fp16, which a CPU treats like kBFloat16; see choose_precision.
  kFloat16,
  /// On the CPU, linear layers round their factors to 16-bit integers. Tensors stay float32.
  kInt16,
  /// The same with 8 bits: for backward under a tape, and for forward outside one.
  kInt8,
  /// kInt16 under a tape where that is faster, and otherwise kFloat32.
  kAuto,
};

/// Such as "float32", "int8" or "auto".
std::string_view to_string(Precision precision);
Precision parse_precision(std::string_view name);

enum class Phase { kTraining, kInference };

/// Resolves kAuto. On a CPU it also replaces the 16-bit floats by an integer precision, and tells
/// `notify`. Throws if the device does not support the result.
Precision choose_precision(Precision wanted, Device device, Phase phase,
                           const std::function<void(const std::string&)>& notify = {});

/// Whether the precision applies to ops on `device`.
bool has_effect(Precision precision, Device device);

/// While it lives, this thread's ops have this precision. Their backward has it too, whenever that
/// runs. Scopes nest.
class PrecisionScope {
 public:
  explicit PrecisionScope(Precision precision);
  ~PrecisionScope();
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;

  static Precision current();
  /// Sets it without a scope, and returns the one before.
  static Precision exchange(Precision precision);

 private:
  Precision outer_;
};

/// The dtype in which a product takes an operand of this kind now.
DType product_dtype(TensorOptions operand);

}  // namespace tapegrad
